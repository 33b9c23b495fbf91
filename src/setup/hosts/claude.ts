import { join } from "node:path";
import { HawserError } from "../../protocol/errors.js";
import { shellQuote, shellUnquote } from "../../protocol/quote.js";
import { commandHook, mcp, server, shell } from "../features.js";
import type { Host, Unwrapped } from "../host.js";
import { shellScript } from "../scripts.js";

const PREFIX = "CLAUDE_CODE_SHELL_PREFIX";

export const claude: Host = {
  name: "claude",
  title: "Claude Code",
  program: "claude",
  directory: (home, env) => env.CLAUDE_CONFIG_DIR || join(home, ".claude"),

  plan(context) {
    const { directory, home, env, own, read } = context;
    const settings = join(directory, "settings.json");
    const script = join(own, "shell");
    const theirs = read(settings, ["env", PREFIX]);
    if (!theirs && env[PREFIX] && env[PREFIX] !== script) {
      const remedy = `Move it under "env" in ${settings}, and Hawser will run each command through it.`;
      throw new HawserError("unsupported", `${PREFIX} is set in your environment, and would be overridden. ${remedy}`);
    }
    if (script.includes(" -")) {
      throw new HawserError("unsupported", `Claude Code would split the path ${script} at its " -".`);
    }
    const chained = theirs ? commandLineOf(String(theirs)) : undefined;
    // The prefix also gets hooks and MCP servers.
    const select = `[[ $AI_AGENT != *_harness && $1 == *"pwd -P >| "* ]] || exec ${chained ?? "/bin/sh -c"} "$1"
set -- ${chained ?? '"$SHELL" -c'} "$1"`;
    const state = join(env.CLAUDE_CONFIG_DIR || home, ".claude.json");
    return [
      shell(shellScript(context, "claude", script, select), {
        kind: "value",
        file: settings,
        key: ["env", PREFIX],
        value: script,
      }),
      commandHook(context, settings, "PreToolUse", "Write|Edit|MultiEdit"),
      mcp(
        { kind: "value", file: state, key: ["mcpServers", "hawser"], value: { type: "stdio", ...server(context) } },
        // This holds even where permissions are bypassed.
        { kind: "item", file: settings, key: ["permissions", "ask"], value: "mcp__hawser" },
      ),
    ];
  },

  shell: {
    cut: { bytes: 10_000, successBytes: 30_000 },
    conversation: (env) => env.CLAUDE_CODE_SESSION_ID,
    isSandboxed: (env) => "SANDBOX_RUNTIME" in env,
    unwrap,
    probe: (script, command) => ({
      argv: [script, `true && eval ${shellQuote(command)} < /dev/null && pwd -P >| /dev/null`],
      env: { AI_AGENT: "claude-code_agent", SHELL: "bash" },
    }),
  },
};

/** Claude Code takes all before a prefix's last " -" as the program, and the rest as shell text. */
function commandLineOf(prefix: string): string {
  const [, program = prefix, flags = ""] = /^(.+)( -.*)$/s.exec(prefix) ?? [];
  return shellQuote(program) + flags;
}

/** The first `eval` is the host's, so nothing in the command can pass for the script's own parts. */
function unwrap(script: string): Unwrapped | undefined {
  const [, word, file] = /^.*? && eval (.+?)(?: < \/dev\/null)? && pwd -P >\| ([^&]+)$/s.exec(script) ?? [];
  const [command, report] = [word, file].map((text) => text && shellUnquote(text));
  return command && report ? { command, report } : undefined;
}
