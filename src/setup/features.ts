// What several hosts are given alike.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../protocol/quote.js";
import type { Change } from "./changes.js";
import type { Context, Feature } from "./host.js";
import { hookScript, NOTICE } from "./scripts.js";

/** Variables that builds need, and that a host may strip from an MCP server. Only their names are written. */
export const FORWARDED =
  `SSH_AUTH_SOCK XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME HTTP_PROXY HTTPS_PROXY
  NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE NODE_EXTRA_CA_CERTS NODE_OPTIONS NVM_DIR VIRTUAL_ENV
  CONDA_PREFIX JAVA_HOME GOPATH CARGO_HOME RUSTUP_HOME DOCKER_HOST KUBECONFIG`.split(/\s+/);

/** An editor may start a server anywhere, and fills this in itself. */
export const IN_WORKSPACE = ["--root", `\${workspaceFolder}`];

export function shell(...changes: Change[]): Feature {
  return {
    summary:
      "Shell: secrets are masked, long output is a digest, and each command is a job. The host's rules and sandbox apply as before.",
    changes,
  };
}

/** The server's entry, in the form that most hosts take. */
export function server(
  { hawser }: Context,
  ...flags: string[]
): { command: string; args: string[]; env: Record<string, string> } {
  return { command: hawser.node, args: [hawser.cli, "mcp", ...flags], env: hawser.variables };
}

export function mcp(...changes: Change[]): Feature {
  return {
    summary:
      "MCP: tools for terminals and background jobs. They run outside the host's sandbox and shell rules, so it asks before each use.",
    changes,
  };
}

/** In place of the MCP server, whose tools would get round the host's rules. */
export function skill({ directory, hawser }: Context, because: string): Feature {
  const file = join(directory, "skills/hawser/SKILL.md");
  return {
    summary: `Skill: teaches the hawser command for terminals and background jobs. No MCP server, because ${because}.`,
    changes: [{ kind: "file", file, text: readFileSync(hawser.skill, "utf8") }],
  };
}

const HOOK = "Hook: refuses a file write that would put a [REDACTED] marker in a secret's place.";

/** For a host whose settings list commands to run before a tool. */
export function commandHook(context: Context, file: string, event: string, matcher: string): Feature {
  const script = hookScript(context);
  const value = { matcher, hooks: [{ type: "command", command: shellQuote(script.file) }] };
  return { summary: HOOK, changes: [script, { kind: "item", file, key: ["hooks", event], value }] };
}

/** For a host that loads JavaScript. `body` has `refusal(input, cwd)`, which gives a reason or nothing. */
export function moduleHook(context: Context, file: string, body: string): Feature {
  const script = hookScript(context);
  const text = `// ${NOTICE}
import { spawnSync } from "node:child_process";

function refusal(input, cwd) {
  const call = JSON.stringify({ tool_input: input, cwd });
  const { status, stderr } = spawnSync(${JSON.stringify(script.file)}, { input: call, encoding: "utf8" });
  return status === 2 ? stderr.trim() : undefined;
}

${body}
`;
  return { summary: HOOK, changes: [script, { kind: "file", file, text }] };
}
