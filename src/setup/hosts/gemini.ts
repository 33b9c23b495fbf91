import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { HawserError } from "../../protocol/errors.js";
import { shellQuote, shellUnquote } from "../../protocol/quote.js";
import type { Change } from "../changes.js";
import { commandHook, FORWARDED, mcp, server, shell, skill } from "../features.js";
import type { Context, Feature, Host, Unwrapped } from "../host.js";
import { NOTICE, READ_BASH_ENV, shellScript } from "../scripts.js";

const START = "shopt -u promptvars ";
const WRAPPER =
  /^shopt -u [a-z ]+; _bgpids_file=([^\n]+)\n\(\n {2}trap 'jobs -p > "\$_bgpids_file"' EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code$/s;

/** It outranks every rule that would allow the tools unasked, those of YOLO mode too. */
const ASK = `# ${NOTICE}\n[[rule]]\ntoolName = "*"\nmcpName = "hawser"\ndecision = "ask_user"\npriority = 999\n`;

export const gemini: Host = {
  name: "gemini",
  title: "Gemini CLI",
  program: "gemini",
  directory: (home, env) => join(env.GEMINI_CLI_HOME || home, ".gemini"),

  plan(context) {
    const { directory, env, own } = context;
    const settings = join(directory, "settings.json");
    const [script, bashEnv] = [join(own, "shell"), join(own, "bash-env")];
    const bash = `# ${NOTICE}
if [[ -n \${HAWSER_BASH_ENV-} ]]; then BASH_ENV=$HAWSER_BASH_ENV; else unset BASH_ENV; fi
unset HAWSER_BASH_ENV
if [[ -n \${GEMINI_CLI_IN_SHELL-} && \${BASH_EXECUTION_STRING-} == "${START}"* && -x ${shellQuote(script)} ]]; then
  exec ${shellQuote(script)} "$0" -c "$BASH_EXECUTION_STRING"
fi
${READ_BASH_ENV}
`;
    const entry = server(context);
    const forwarded = Object.fromEntries(FORWARDED.filter((name) => env[name]).map((name) => [name, `$${name}`]));
    return [
      shell(
        shellScript(context, "gemini", script, "# The start-up file beside this one picks the commands."),
        { kind: "file", file: bashEnv, text: bash },
        ...inDotenv(context, bashEnv),
      ),
      inTerminal(context, bashEnv),
      commandHook(context, settings, "BeforeTool", "write_file|replace"),
      deniesServers(context)
        ? skill(context, "your policies deny such tools")
        : mcp(
            { kind: "file", file: join(directory, "policies/hawser.toml"), text: ASK },
            {
              kind: "value",
              file: settings,
              key: ["mcpServers", "hawser"],
              value: { ...entry, env: { ...forwarded, ...entry.env } },
            },
          ),
    ];
  },

  shell: {
    cut: { bytes: 39_800 },
    conversation: () => `pid:${process.ppid}`,
    isSandboxed: (env) => env.SANDBOX === "sandbox-exec",
    unwrap(script): Unwrapped | undefined {
      const [, file = "", command] = WRAPPER.exec(script) ?? [];
      const report = shellUnquote(file);
      return command && report ? { command, report } : undefined;
    },
    probe: (script, command) => ({
      argv: ["bash", "--norc", "-c", wrapped(command)],
      env: { BASH_ENV: join(script, "../bash-env"), GEMINI_CLI_IN_SHELL: "1" },
    }),
  },
};

function wrapped(command: string): string {
  return `${START}dotglob; _bgpids_file=/dev/null\n(\n  trap 'jobs -p > "$_bgpids_file"' EXIT\n${command}\n)\n__code=$?\nexit $__code`;
}

/** Gemini reads only the nearest `.env`, so a new one must not hide the one in the home directory. */
function inDotenv({ directory, home, text }: Context, bashEnv: string): Change[] {
  const file = join(directory, ".env");
  if (/^\s*(export\s+)?BASH_ENV\s*=/m.test(text(file) ?? "")) {
    const remedy = "Export it from your shell's start-up file instead, and Hawser will read it for each command.";
    throw new HawserError("unsupported", `${file} sets BASH_ENV. ${remedy}`);
  }
  if (text(file) === undefined && existsSync(join(home, ".env"))) return [];
  return [{ kind: "line", file, text: `BASH_ENV=\`${bashEnv}\` # ${NOTICE}` }];
}

/** A project's own `.env` hides the user's, and that is where its secrets are. */
function inTerminal({ home, env }: Context, bashEnv: string): Feature {
  const startup = { bash: bashStartup(home), zsh: join(env.ZDOTDIR || home, ".zshrc") };
  const file = startup[basename(env.SHELL ?? "bash") as keyof typeof startup];
  const setting = `BASH_ENV=${shellQuote(bashEnv)}`;
  if (!file) return { summary: `In a project that has a .env, start it with ${setting}.`, changes: [] };
  const body = `HAWSER_BASH_ENV=\${BASH_ENV-} ${setting} command gemini "$@"`;
  return {
    summary: "Open a new terminal: a gemini function there keeps this so in a project that has a .env.",
    changes: [{ kind: "line", file, text: `typeset -f gemini >/dev/null || function gemini { ${body}; } # ${NOTICE}` }],
  };
}

/** Terminals on macOS open login shells, which read the first of these profiles and no `.bashrc`. */
function bashStartup(home: string): string {
  if (process.platform !== "darwin") return join(home, ".bashrc");
  const profiles = [".bash_profile", ".bash_login", ".profile"].map((name) => join(home, name));
  return profiles.find(existsSync) ?? join(home, ".bash_profile");
}

/** A rule to ask would outrank the user's own rule to deny. */
function deniesServers({ directory, files, read }: Context): boolean {
  const policies = files(join(directory, "policies")).filter((file) => file.endsWith(".toml"));
  const rules = policies.flatMap((file) => read(file, ["rule"]) ?? []) as Record<string, string>[];
  return rules.some(
    ({ decision, mcpName, toolName }) =>
      decision === "deny" && [mcpName ?? toolName].flat().some((name) => /^(mcp_)?(\*|hawser)/.test(name ?? "")),
  );
}
