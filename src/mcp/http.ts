import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
  type Server,
} from "@modelcontextprotocol/server";
import { HawserError, messageOf } from "../protocol/errors.js";
import { LIMITS } from "../protocol/limits.js";
import { LegacySessions } from "./legacy-sessions.js";

const HOST = "127.0.0.1";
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
  const answer = async (request: Request): Promise<Response> =>
    refusal(request, token) ?? ((await isLegacyRequest(request, undefined, limit)) ? legacy : modern).fetch(request);

  // Importing it loads Node's whole HTTP client, which a server on stdio is spared.
  const { createServer } = await import("node:http");
  const server = createServer((incoming, outgoing) => {
    relay(incoming, outgoing, answer).catch(() => outgoing.destroy());
  });
  await once(server.listen(port, HOST), "listening").catch((cause: unknown) => {
    throw new HawserError("invalid_params", `Cannot serve on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      await Promise.all([modern.close(), legacy.close()]);
      server.close().closeAllConnections();
    },
  };
}

/** Any web page can send a request to loopback, and through DNS rebinding read the answer. */
function refusal(request: Request, token: string): Response | undefined {
  const foreign =
    hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
    originValidationResponse(request, localhostAllowedOrigins());
  if (foreign) return foreign;
  const [, given = ""] = /^Bearer +(.*)$/i.exec(request.headers.get("authorization") ?? "") ?? [];
  if (!timingSafeEqual(digest(given), digest(token))) {
    const headers = { "www-authenticate": "Bearer" };
    return new Response("Send the token that `hawser mcp --http` named, as a bearer token.\n", {
      status: 401,
      headers,
    });
  }
  return new URL(request.url).pathname === PATH ? undefined : new Response(`MCP is at ${PATH}.\n`, { status: 404 });
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

async function relay(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  answer: (request: Request) => Promise<Response>,
): Promise<void> {
  const left = new AbortController();
  outgoing.on("close", () => outgoing.writableFinished || left.abort());
  const request = new Request(new URL(incoming.url ?? "/", `http://${HOST}`), {
    method: incoming.method,
    headers: incoming.headers as Record<string, string>,
    body: incoming.method === "POST" ? Readable.toWeb(incoming) : undefined,
    duplex: "half",
    signal: left.signal,
  });
  const { status, headers, body } = await answer(request);
  outgoing.writeHead(status, Object.fromEntries(headers)).flushHeaders();
  await pipeline(body ? Readable.fromWeb(body) : Readable.from([]), outgoing);
}
