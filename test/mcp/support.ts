import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { CLI } from "../support/hawser.js";

export const PROTOCOLS = ["2025-06-18", "2026-07-28"];

export const WAYS = PROTOCOLS.flatMap((protocol) => ["stdio", "http"].map((transport) => ({ protocol, transport })));

/** Starts `hawser mcp --http` on a free port. */
export async function httpServer({ dir, env, stateDir }, args = [], more = {}) {
  const options = { cwd: dir, env: { ...env, ...more }, stdio: ["ignore", "ignore", "pipe"] };
  const child = spawn(process.execPath, [CLI, "mcp", "--http", "0", ...args], options);
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const [announcement] = await once(child.stderr.setEncoding("utf8"), "data");
  const token = more.HAWSER_MCP_TOKEN ?? readFileSync(join(stateDir, "mcp-token"), "utf8").trim();
  return { url: new URL(/http:\S+/.exec(announcement)[0]), token, announcement };
}

export function httpTransport({ url, token }) {
  return new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${token}` } } });
}

/** The official client, connected to a server of its own. `elicit` answers the server's questions. */
export async function mcpClient(
  place,
  { protocol = PROTOCOLS[1], transport = "stdio", args = [], elicit, extensions, ...launch } = {},
) {
  const version =
    protocol === PROTOCOLS[0]
      ? { supportedProtocolVersions: [protocol] }
      : { versionNegotiation: { mode: { pin: protocol } } };
  const client = new Client(
    { name: "test", version: "0" },
    { ...version, extensions, capabilities: elicit ? { elicitation: {} } : {} },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
  const stdio = { command: process.execPath, args: [CLI, "mcp", ...args], cwd: place.dir, env: place.env, ...launch };
  const ways = {
    stdio: () => new StdioClientTransport(stdio),
    http: async () => httpTransport(await httpServer(place, args)),
  };
  await client.connect(typeof transport === "string" ? await ways[transport]() : transport);
  onTestFinished(() => client.close());

  const call = async (name, input, options) => {
    const { content, _meta, isError = false } = await client.callTool({ name, arguments: input }, options);
    return { text: content[0].text, content, details: _meta["hawser/result"], isError };
  };
  return { client, call };
}
