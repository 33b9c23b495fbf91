import { join } from "node:path";
import { shellQuote } from "../../protocol/quote.js";
import type { Change } from "../changes.js";
import { commandHook, FORWARDED, mcp, server, shell, skill } from "../features.js";
import type { Context, Host } from "../host.js";
import { NOTICE, READ_BASH_ENV, restore, shellScript } from "../scripts.js";

/** An outer shell loads Codex's snapshot, and then becomes the one that runs the command. */
const IS_OUTER = "== __CODEX_SNAPSHOT*";

/** Codex's own child leads a process group, or is the first in the sandbox. A shell inside a command is neither. */
const IS_COMMAND = `[[ -n \${CODEX_TOOL_CALL_ID-} ]] && { [[ $PPID == 1 ]] || kill -0 -$$ 2>/dev/null; }`;

const POLICY = "shell_environment_policy";

export const codex: Host = {
  name: "codex",
  title: "Codex",
  program: "codex",
  directory: (home, env) => env.CODEX_HOME || join(home, ".codex"),

  plan(context) {
    const { directory, env, own, read } = context;
    const file = join(directory, "config.toml");
    const [script, bashEnv] = [join(own, "shell"), join(own, "bash-env")];
    const key = (name: string): string[] => [POLICY, "set", name];
    const theirs = (name: string): string =>
      restore(
        name,
        (read(file, key(name)) as string | undefined) ?? (env[name]?.startsWith(own) ? undefined : env[name]),
      );
    const enter = `${theirs("BASH_ENV")}; ${theirs("ZDOTDIR")}\n  [[ ! -x ${shellQuote(script)} ]] || exec ${shellQuote(script)}`;

    const bash = `# ${NOTICE}
if [[ \${BASH_EXECUTION_STRING-} ${IS_OUTER} ]]; then
  ${theirs("BASH_ENV")}; ${READ_BASH_ENV}
  export BASH_ENV=${shellQuote(bashEnv)}
  return
elif [[ -n \${BASH_EXECUTION_STRING-} && $# == 0 ]] && ${IS_COMMAND}; then
  if shopt -q login_shell; then _hawser=-lc; else _hawser=-c; fi
  ${enter} "$0" $_hawser "$BASH_EXECUTION_STRING"
fi
${theirs("BASH_ENV")}; ${READ_BASH_ENV}
`;
    const readZshenv = `${theirs("ZDOTDIR")}; if [[ -r \${ZDOTDIR:-$HOME}/.zshenv ]]; then . \${ZDOTDIR:-$HOME}/.zshenv; fi`;
    const zsh = `# ${NOTICE}
if [[ \${ZSH_EXECUTION_STRING-} ${IS_OUTER} ]]; then
  ${readZshenv}
  export ZDOTDIR=${shellQuote(own)}
  return
elif [[ -n \${ZSH_EXECUTION_STRING-} && $# == 0 ]] && ${IS_COMMAND}; then
  if [[ -o login ]]; then _hawser=-lc; else _hawser=-c; fi
  ${enter} "$ZSH_ARGZERO" $_hawser "$ZSH_EXECUTION_STRING"
fi
${readZshenv}
`;
    const hook = commandHook(context, join(directory, "hooks.json"), "PreToolUse", "apply_patch");
    const unasked = whyNoServer(context, file);
    const entry = { ...server(context), env_vars: FORWARDED, default_tools_approval_mode: "prompt" };
    return [
      shell(
        shellScript(context, "codex", script, "# The start-up files beside this one pick the commands."),
        { kind: "file", file: bashEnv, text: bash },
        { kind: "file", file: join(own, ".zshenv"), text: zsh },
        { kind: "value", file, key: key("BASH_ENV"), value: bashEnv },
        { kind: "value", file, key: key("ZDOTDIR"), value: own },
        ...throughAllowlist(context, file, ["BASH_ENV", "ZDOTDIR"]),
      ),
      { ...hook, summary: `${hook.summary} Codex runs it once you have trusted it, in /hooks.` },
      unasked ? skill(context, unasked) : mcp({ kind: "value", file, key: ["mcp_servers", "hawser"], value: entry }),
    ];
  },

  shell: {
    cut: { bytes: 10_000, successBytes: 40_000 },
    conversation: (env) => env.CODEX_THREAD_ID,
    isSandboxed: (env) => "CODEX_SANDBOX" in env || "CODEX_SANDBOX_NETWORK_DISABLED" in env,
    probe: (script, command) => ({
      argv: ["bash", "--norc", "-c", command],
      env: { BASH_ENV: join(script, "../bash-env"), CODEX_TOOL_CALL_ID: "doctor" },
    }),
  },
};

/** A list of the only variables to pass on, in either of its forms, also drops those that the settings set. */
function throughAllowlist({ read }: Context, file: string, names: string[]): Change[] {
  const [list, filters] = [
    [POLICY, "include_only"],
    [POLICY, "filters"],
  ];
  if (Object.keys(read(file, list) ?? []).length > 0)
    return names.map((value) => ({ kind: "item", file, key: list, value }));
  if (!Object.values(read(file, filters) ?? {}).includes("include")) return [];
  return names.map((name) => ({ kind: "value", file, key: [...filters, name], value: "include" }));
}

/** With full access and no approvals, as under `--yolo`, Codex still keeps its rules for the shell, but calls MCP tools unasked. */
function whyNoServer({ directory, files, text, read }: Context, config: string): string | undefined {
  if (read(config, ["approval_policy"]) === "never") return "your approval_policy is never";
  const rules = files(join(directory, "rules"))
    .filter((file) => file.endsWith(".rules"))
    .map(text);
  return rules.some((each) => /["'](forbidden|prompt)["']/.test(each ?? ""))
    ? "under --yolo it would get round your rules"
    : undefined;
}
