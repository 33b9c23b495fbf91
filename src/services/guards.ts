// A restart passes the policy and the sandbox of the first start, and those of whoever asks. The first start's
// connection may be long gone, so its session is made anew from the recipe.
import { Duplex } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import { OBSERVER } from "../jobs/readers.js";
import type { Call, Runtime } from "../operations/call.js";
import { Session } from "../operations/session.js";
import { HawserError } from "../protocol/errors.js";
import { DEFAULT_OUTPUT_BYTES } from "../protocol/limits.js";
import { Peer } from "../protocol/peer.js";
import type { Entry } from "./runs.js";

type Guarded = Pick<Session, "opening" | "settings">;

export interface RestartGuards {
  /** The launch's own session, with the one sandbox that satisfies both. */
  session: Session;
  /** Whose policy it must pass as well. */
  alsoPasses?: Session;
}

/** It throws if no launch could satisfy both. */
export function guardsOfRestart(entry: Entry, { session: asker, runtime }: Call): RestartGuards {
  const { recipe } = entry.run;
  const host = connectedHost(entry);
  if (host === asker) return { session: host };
  const [first, asked] = [sandboxOf(recipe), sandboxOf(asker)];
  if (first && asked && !isDeepStrictEqual(first, asked)) throw refusal("it was started in another sandbox than yours");
  const needed = recipe.opening.callbacks.sandbox;
  if (needed && !host && !asked) throw refusal(`the host that supplied its sandbox "${needed.name}" is not connected`);

  // Calls back go to the first host while it is there, unless they are for the asker's sandbox.
  const callee = host && (first || !asker.opening.callbacks.sandbox) ? host : asker;
  const sandboxed = first ? recipe : asker;
  const opening = {
    ...recipe.opening,
    project: (first || asked ? sandboxed : recipe).opening.project,
    callbacks: { ...callee.opening.callbacks, mirror: recipe.opening.callbacks.mirror },
  };
  const settings = { ...recipe.settings, sandbox: sandboxed.settings.sandbox };
  const session = new Session(callee.peer, opening, runtime.stateDir, settings);
  const samePolicy = isDeepStrictEqual(recipe.settings.policy, asker.settings.policy);
  for (const approval of [...(host?.approved ?? recipe.approved), ...(samePolicy ? asker.approved : [])])
    session.approved.add(approval);
  // Nobody is asked the same question twice.
  return { session, alsoPasses: samePolicy && callee.peer === asker.peer ? undefined : asker };
}

/** A restart after a crash is asked for by the first caller, under the settings as they are now. */
export function callAfterCrash(entry: Entry, runtime: Runtime): Call {
  const { opening, origin, caller, approved } = entry.run.recipe;
  const host = connectedHost(entry);
  const peer = host?.peer ?? new Peer(new Duplex().destroy(), () => {});
  const session = new Session(peer, { ...opening, callbacks: host?.opening.callbacks ?? {} }, runtime.stateDir);
  for (const approval of host?.approved ?? approved) session.approved.add(approval);
  return {
    runtime,
    session,
    origin,
    caller,
    scope: opening.scope,
    // No answer goes anywhere, so it must take no reader's news.
    reader: OBSERVER,
    budget: DEFAULT_OUTPUT_BYTES,
    view: "ends",
    fromTool: false,
    receivedAt: performance.now(),
    signal: entry.wanted.signal,
    emit: async () => {},
    unlessReceived: () => {},
  };
}

function connectedHost({ host }: Entry): Session | undefined {
  return host?.peer.open ? host : undefined;
}

function sandboxOf({ opening, settings }: Guarded): unknown {
  return opening.callbacks.sandbox ?? (settings.sandbox && [settings.sandbox, opening.project]);
}

function refusal(why: string): HawserError {
  return new HawserError("denied", `It cannot be restarted, because ${why}. Nothing was changed. Call exec again.`);
}
