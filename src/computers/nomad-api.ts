import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import type { RequestOptions } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Environment } from "../process/backend.js";
import { messageOf } from "../protocol/errors.js";

const ANSWER_MS = 8000;
/** How long Nomad may hold a query back while nothing changes. */
const BLOCK_SEC = 5;

export interface NomadCall {
  method?: "GET" | "POST" | "DELETE";
  body?: unknown;
  /** Answer once the state is newer than this. */
  after?: number;
}

/** The request went out and no verdict came back, so Nomad may have acted on it. */
export class Unanswered extends Error {}

/** One call of Nomad's HTTP API, set up by Nomad's own variables. What does not exist has no `value`. */
export async function askNomad<Value>(
  env: Environment,
  path: string,
  { method = "GET", body, after }: NomadCall = {},
): Promise<{ value?: Value; index: number }> {
  const { NOMAD_ADDR = "", NOMAD_TOKEN, NOMAD_HTTP_AUTH, NOMAD_NAMESPACE, NOMAD_REGION } = env;
  let unanswered = false;
  try {
    const socketPath = /^unix:\/\/(.*)/.exec(NOMAD_ADDR)?.[1];
    const url = new URL(`${socketPath ? "http://localhost" : NOMAD_ADDR.replace(/\/+$/, "")}/v1/${path}`);
    const query = { namespace: NOMAD_NAMESPACE, region: NOMAD_REGION, index: after, wait: after && `${BLOCK_SEC}s` };
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));

    const secure = url.protocol === "https:";
    const { request } = await (secure ? import("node:https") : import("node:http"));
    const options: RequestOptions = {
      method,
      socketPath,
      agent: false,
      signal: AbortSignal.timeout(ANSWER_MS),
      ...(NOMAD_TOKEN && { headers: { "X-Nomad-Token": NOMAD_TOKEN } }),
      ...(NOMAD_HTTP_AUTH && { auth: NOMAD_HTTP_AUTH }),
      ...(secure && tlsOptions(env)),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) =>
      request(url, options, resolve)
        .on("error", reject)
        .end(JSON.stringify(body), () => (unanswered = true)),
    );
    const answer = await text(response);
    // A proxy, or a server that lost its leader, may say so of a request that went through.
    unanswered = Number(response.statusCode) >= 500;
    const index = Number(response.headers["x-nomad-index"]);
    if (response.statusCode === 200) return { value: JSON.parse(answer), index };
    if (response.statusCode === 404 && method !== "POST" && /not found/.test(answer)) return { index };
    throw new Error(`${response.statusCode} ${answer.trim().slice(0, 1000)}`);
  } catch (cause) {
    throw new (unanswered ? Unanswered : Error)(`Nomad at ${NOMAD_ADDR}: ${messageOf(cause)}.`, { cause });
  }
}

function tlsOptions(env: Environment): RequestOptions {
  const { NOMAD_CACERT, NOMAD_CAPATH, NOMAD_CLIENT_CERT, NOMAD_CLIENT_KEY, NOMAD_SKIP_VERIFY = "" } = env;
  const read = (file: string | undefined): Buffer | undefined => (file ? readFileSync(file) : undefined);
  const readAll = (dir: string): Buffer[] => readdirSync(dir).map((name) => readFileSync(join(dir, name)));
  return {
    ca: read(NOMAD_CACERT) ?? (NOMAD_CAPATH ? readAll(NOMAD_CAPATH) : undefined),
    cert: read(NOMAD_CLIENT_CERT),
    key: read(NOMAD_CLIENT_KEY),
    servername: env.NOMAD_TLS_SERVER_NAME || undefined,
    rejectUnauthorized: !/^(1|t|true)$/i.test(NOMAD_SKIP_VERIFY),
  };
}
