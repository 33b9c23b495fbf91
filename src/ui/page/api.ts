import type { Params, Result } from "../../protocol/operations.js";
import type { Failure, PageOperation, StreamLine } from "../calls.js";

export const UNAUTHORIZED = "unauthorized";
export const NO_SERVER = "no_server";

class CallError extends Error implements Failure {
  readonly code: string;

  constructor({ code, message }: Failure) {
    super(message);
    this.code = code;
  }
}

export function failureOf(error: unknown): Failure {
  return error instanceof CallError ? error : { code: NO_SERVER, message: "hawser ui does not answer." };
}

/** Moves the token out of the address, into storage that only this tab and this port have. */
export async function takeToken(): Promise<void> {
  const given = new URLSearchParams(location.hash.slice(1));
  const ticket = given.get("ticket");
  if (ticket || given.has("token")) history.replaceState(null, "", "/");
  const redeemed = ticket && request("token", { method: "POST" }, ticket).then((response) => response.json());
  const token: unknown = redeemed ? await redeemed.catch(() => undefined) : given.get("token");
  if (typeof token === "string") sessionStorage.setItem("token", token);
}

export async function call<Name extends PageOperation>(
  scope: string,
  name: Name,
  params: Params<Name>,
  signal?: AbortSignal,
): Promise<Result<Name>> {
  return (await request("call", { method: "POST", body: JSON.stringify({ scope, name, params }), signal })).json();
}

export async function startKeeper(): Promise<void> {
  await request("start", { method: "POST" });
}

export async function* overview(signal: AbortSignal): AsyncGenerator<StreamLine> {
  const { body } = await request("overview", { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader?.read(); piece?.value !== undefined; piece = await reader?.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

/** Sends input in order, with whatever is typed meanwhile in one piece. */
export function inputTo(scope: string, jobId: string, failed: (error: unknown) => void): (text: string) => void {
  let queued = "";
  let sending = Promise.resolve();
  const flush = async (): Promise<void> => {
    const bytes = new TextEncoder().encode(queued);
    queued = "";
    const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    if (base64) checkAccepted(await call(scope, "feed", { jobId, base64 }));
  };
  return (text) => {
    queued += text;
    sending = sending.then(flush).catch(failed);
  };
}

export function checkAccepted({ accepted }: Result<"feed">): void {
  if (!accepted) throw new CallError({ code: "stdin_closed", message: "The job takes no more input." });
}

async function request(path: string, init: RequestInit, token = sessionStorage.getItem("token")): Promise<Response> {
  const response = await fetch(`/api/${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  throw new CallError(
    response.status === 401 ? { code: UNAUTHORIZED, message: "This page has no valid token." } : await response.json(),
  );
}
