// An HTTP server on loopback, and the checks that it needs: any web page can send a request to loopback, and through
// DNS rebinding read the answer.
import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { HawserError, messageOf } from "./errors.js";

const HOST = "127.0.0.1";
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

type Answer = (request: Request) => Promise<Response>;

/** Whose pages may send requests: the server's own, or those of any port on loopback. */
type Origins = "own" | "loopback";

export interface LoopbackServer {
  origin: string;
  close(): void;
}

/** `answer` never sees a request with a foreign `Host` or `Origin`. */
export async function serveLoopback(port: number, origins: Origins, answer: Answer): Promise<LoopbackServer> {
  const guarded: Answer = async (request) => refuseForeign(request, origins) ?? answer(request);
  // Importing it loads Node's whole HTTP client, which an MCP server on stdio is spared.
  const { createServer } = await import("node:http");
  const server = createServer((incoming, outgoing) => {
    relay(incoming, outgoing, guarded).catch(() => outgoing.destroy());
  });
  await once(server.listen(port, HOST), "listening").catch((cause: unknown) => {
    throw new HawserError("invalid_params", `Cannot serve on port ${port}: ${messageOf(cause)}`, { cause });
  });
  return {
    origin: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

export function hasToken({ headers }: Request, token: string): boolean {
  const [, given = ""] = /^Bearer +(.*)$/i.exec(headers.get("authorization") ?? "") ?? [];
  return timingSafeEqual(digest(given), digest(token));
}

export function unauthorized(advice: string): Response {
  return new Response(`${advice}\n`, { status: 401, headers: { "www-authenticate": "Bearer" } });
}

function refuseForeign({ headers }: Request, origins: Origins): Response | undefined {
  const host = headers.get("host") ?? "";
  if (!LOOPBACK.test(host)) return new Response("The Host header must name loopback.\n", { status: 403 });
  const origin = headers.get("origin");
  if (origin === null || origin === `http://${host}`) return undefined;
  if (origins === "loopback" && LOOPBACK.test(origin.replace(/^https?:\/\//, ""))) return undefined;
  return new Response("Requests from that origin are refused.\n", { status: 403 });
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

async function relay(incoming: IncomingMessage, outgoing: ServerResponse, answer: Answer): Promise<void> {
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
