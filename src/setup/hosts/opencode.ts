import { basename, join } from "node:path";
import { findProgram } from "../../process/find-program.js";
import { HawserError } from "../../protocol/errors.js";
import type { Change } from "../changes.js";
import { mcp, moduleHook, server, shell, skill } from "../features.js";
import type { Context, Host } from "../host.js";
import { shellScript, standIn } from "../scripts.js";

const POSIX_SHELL = /(^|\/)(bash|zsh|dash|ksh|sh)$/;

const PLUGIN = `export const Hawser = async ({ directory }) => ({
  async "tool.execute.before"({ tool }, { args }) {
    const reason = ["write", "edit", "apply_patch"].includes(tool) && refusal(args, directory);
    if (reason) throw new Error(reason);
  },
});`;

export const opencode: Host = {
  name: "opencode",
  title: "opencode",
  program: "opencode",
  directory: (home, env) => join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode"),

  plan(context) {
    const { directory, env, own, hawser, text, read } = context;
    // A later file overrides an earlier one.
    const files = ["config.json", "opencode.json", "opencode.jsonc"].map((name) => join(directory, name));
    const file = files.findLast((each) => text(each) !== undefined) ?? join(directory, "opencode.json");
    const chosen = files.map((each) => read(each, ["shell"])).findLast(Boolean) as string | undefined;
    if (chosen && !POSIX_SHELL.test(chosen)) {
      throw new HawserError("unsupported", `opencode's shell is ${chosen}. Hawser stands in only for a POSIX shell.`);
    }
    const named = chosen ?? (POSIX_SHELL.test(env.SHELL ?? "") ? env.SHELL : undefined);
    const fallback = process.platform === "darwin" ? "/bin/zsh" : hawser.bash;
    const real = (named && findProgram(named, env.PATH, "/")) ?? fallback;
    // opencode goes by the file's name: for the flags that it passes, and for what it tells the model.
    const script = join(own, basename(real));
    const { command, args, env: environment } = server(context);
    const entry = { type: "local", command: [command, ...args], environment };
    return [
      shell(shellScript(context, "opencode", script, standIn(real)), {
        kind: "value",
        file,
        key: ["shell"],
        value: script,
      }),
      moduleHook(context, join(directory, "plugins/hawser.js"), PLUGIN),
      files.some((each) => deniesServers(read(each, ["permission"])))
        ? skill(context, "your permissions deny such tools")
        : mcp(askRule(context, file), { kind: "value", file, key: ["mcp", "hawser"], value: entry }),
    ];
  },

  shell: {
    cut: { bytes: 51_200, lines: 1_999 },
    conversation: (env) => env.OPENCODE_PID && `pid:${env.OPENCODE_PID}`,
    probe: (script, command) => ({ argv: [script, "-c", command] }),
  },
};

/** opencode allows an MCP tool unasked. The last rule that matches decides, and this one goes last. */
function askRule({ read }: Context, file: string): Change {
  const forAll = read(file, ["permission"]);
  return typeof forAll === "string"
    ? { kind: "value", file, key: ["permission"], value: { "*": forAll, "hawser_*": "ask" } }
    : { kind: "value", file, key: ["permission", "hawser_*"], value: "ask" };
}

/** A rule to ask would override the user's own rule to deny. */
function deniesServers(permission: unknown): boolean {
  const rules = typeof permission === "string" ? [["*", permission]] : Object.entries(permission ?? {});
  return rules.some(([tools = "", action]) => /^(\*|hawser)/.test(tools) && action === "deny");
}
