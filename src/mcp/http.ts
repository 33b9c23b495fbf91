import { createMcpHandler, isLegacyRequest, type Server } from "@modelcontextprotocol/server";
import { LIMITS } from "../protocol/limits.js";
import { hasToken, serveLoopback, unauthorized } from "../protocol/loopback.js";
import { LegacySessions } from "./legacy-sessions.js";

const PATH = "/mcp";

export interface HttpEndpoint {
  url: string;
  close(): Promise<void>;
}

/** Serves MCP's streamable HTTP on loopback, to whoever holds the token. */
export async function serveHttp(newServer: () => Server, port: number, token: string): Promise<HttpEndpoint> {
  const limit = { maxRequestBodySize: LIMITS.mcpRequestBytes };
  const modern = createMcpHandler(newServer, { legacy: "reject", ...limit });
  const legacy = new LegacySessions(newServer);
  const server = await serveLoopback(port, "loopback", async (request) => {
    if (!hasToken(request, token))
      return unauthorized("Send the token that `hawser mcp --http` named, as a bearer token.");
    if (new URL(request.url).pathname !== PATH) return new Response(`MCP is at ${PATH}.\n`, { status: 404 });
    return ((await isLegacyRequest(request, undefined, limit)) ? legacy : modern).fetch(request);
  });
  return {
    url: server.origin + PATH,
    async close() {
      await Promise.all([modern.close(), legacy.close()]);
      server.close();
    },
  };
}
