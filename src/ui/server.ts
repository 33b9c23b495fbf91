// Serves the page, and passes its calls to the keeper as an observer. The page's files hold no data and need no token.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import * as z from "zod";
import { iterateItems } from "../client/items.js";
import type { Location } from "../client/locate.js";
import { toHawserError } from "../protocol/errors.js";
import { hasToken, serveLoopback, unauthorized } from "../protocol/loopback.js";
import { packageFile } from "../protocol/package.js";
import { parseValue } from "../settings/documents.js";
import { type Failure, PAGE_OPERATIONS, type StreamLine } from "./calls.js";
import { KeeperLinks } from "./keeper-links.js";

const FILES = [
  ["/", "index.html", "text/html"],
  ["/page.js", "page.js", "text/javascript"],
  ["/page.css", "page.css", "text/css"],
  ["/icon.svg", "icon.svg", "image/svg+xml"],
] as const;

const HEADERS = {
  // xterm.js writes style elements.
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

/** The overview is of every scope, so its connection may have any. */
const ANY_SCOPE = "ui";

const callSchema = z.strictObject({ scope: z.string(), name: z.enum(PAGE_OPERATIONS), params: z.looseObject({}) });

export interface View {
  /** With the token. */
  address: string;
  /** Opens the page only once. It is for a browser's command line, which other users can read. */
  singleUseAddress: string;
  close(): void;
}

export async function serveView(location: Location, port: number): Promise<View> {
  const token = newToken();
  let ticket = newToken();
  const links = new KeeperLinks(location);
  const files = new Map<string, { body: Buffer; type: string }>(
    FILES.map(([path, name, type]) => [path, { body: readFileSync(packageFile(`dist/ui/page/${name}`)), type }]),
  );

  const route = async (request: Request): Promise<Response> => {
    const { pathname } = new URL(request.url);
    const file = files.get(pathname);
    if (file && request.method === "GET") return respond(file.body, file.type);
    if (pathname === "/api/token" && hasToken(request, ticket)) {
      ticket = newToken();
      return json(token);
    }
    if (!hasToken(request, token)) return unauthorized("Open the address that `hawser ui` printed.");
    switch (`${request.method} ${pathname}`) {
      case "GET /api/overview":
        return respond(Readable.toWeb(Readable.from(overview(links, request.signal))), "application/x-ndjson");
      case "POST /api/start":
        return links.startKeeper().then(() => json({}));
      case "POST /api/call":
        return json(await call(links, request));
      default:
        return json({ code: "invalid_params", message: `There is nothing at ${pathname}.` }, 404);
    }
  };

  const server = await serveLoopback(port, "own", (request) =>
    route(request).catch((error) => json(failureOf(error), 400)),
  );
  return {
    address: `${server.origin}/#token=${token}`,
    singleUseAddress: `${server.origin}/#ticket=${ticket}`,
    close: server.close,
  };
}

async function call(links: KeeperLinks, request: Request): Promise<unknown> {
  const { scope, name, params } = parseValue(callSchema, await request.json().catch(() => undefined), "call");
  // A restart that is cut short would leave its job stopped, so closing the page ends only the calls that wait.
  const signal = name === "restart" ? undefined : request.signal;
  return links.use(scope, (link) => link.call(name, params as never, { observer: true, signal }));
}

async function* overview(links: KeeperLinks, left: AbortSignal): AsyncGenerator<Buffer> {
  const encode = (line: StreamLine): Buffer => Buffer.from(`${JSON.stringify(line)}\n`);
  try {
    yield* iterateItems(
      (signal, onItem) => links.use(ANY_SCOPE, (link) => link.call("overview", {}, { observer: true, signal }, onItem)),
      (item) => (item.kind === "overview" ? encode(item) : undefined),
      left,
    );
  } catch (error) {
    yield encode({ kind: "away", failure: failureOf(error) });
  }
}

function failureOf(error: unknown): Failure {
  const { code, message } = toHawserError(error);
  return { code, message };
}

function json(value: unknown, status?: number): Response {
  return respond(JSON.stringify(value), "application/json", status);
}

function respond(body: ConstructorParameters<typeof Response>[0], type: string, status = 200): Response {
  return new Response(body, { status, headers: { ...HEADERS, "content-type": `${type}; charset=utf-8` } });
}

function newToken(): string {
  return randomBytes(32).toString("base64url");
}
