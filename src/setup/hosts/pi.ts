import { join } from "node:path";
import { resolveFrom } from "../../protocol/state-dir.js";
import { moduleHook, shell, skill } from "../features.js";
import type { Host } from "../host.js";
import { shellScript, standIn } from "../scripts.js";

const EXTENSION = `export default (pi) =>
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    const reason = ["write", "edit"].includes(toolName) && refusal(input, cwd);
    return reason ? { block: true, reason } : undefined;
  });`;

export const pi: Host = {
  name: "pi",
  title: "pi",
  program: "pi",
  directory: (home, env) => resolveFrom(".", env.PI_CODING_AGENT_DIR || "~/.pi/agent", home),

  plan(context) {
    const { directory, home, own, hawser, read } = context;
    const file = join(directory, "settings.json");
    const script = join(own, "bash");
    const theirs = read(file, ["shellPath"]);
    const real = theirs ? resolveFrom("/", String(theirs), home) : hawser.bash;
    return [
      shell(shellScript(context, "pi", script, standIn(real)), {
        kind: "value",
        file,
        key: ["shellPath"],
        value: script,
      }),
      moduleHook(context, join(directory, "extensions/hawser.js"), EXTENSION),
      skill(context, "pi would run its tools without asking"),
    ];
  },

  shell: {
    cut: { bytes: 51_200, lines: 2_000 },
    conversation: (env) => env.PI_SESSION_ID,
    probe: (script, command) => ({ argv: [script, "-c", command] }),
  },
};
