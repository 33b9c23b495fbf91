import { resolveWorkdir } from "../engine/environment.js";
import type { Plan } from "../engine/plan.js";
import type { Job } from "../jobs/job.js";
import type { Failure } from "../log/digest/judge.js";
import { type Call, callerOf, type LaunchParams } from "../operations/call.js";
import { fingerprintOf } from "../operations/keys.js";
import { realPathOf } from "../protocol/real-path.js";
import type { Origin } from "../protocol/results.js";
import type { Caller, Opening } from "../protocol/session.js";
import type { Settings } from "../settings/settings.js";

/** One run of a service, or of any job that can be restarted. It is plain data, and holds secrets: never store it. */
export interface Run {
  readonly recipe: Recipe;
  /** The quick crashes in a row that came before this run. */
  readonly crashes: number;
  /** When it is to start again, in milliseconds since the epoch. */
  restartAt?: number;
  /** It was killed, or its restart was refused, so a crash no longer starts it again. */
  keptDown?: boolean;
  /** Who is told its notices: those who started it, or asked for it since. */
  readers: string[];
  readonly noticed: Noticed;
}

/** All that it takes to start a job again. */
export interface Recipe {
  params: LaunchParams;
  /** As it was before the guards. */
  plan: Plan;
  /** What a repeat of the name is compared with. */
  identity?: string;
  caller: Caller;
  origin: Origin;
  opening: Opening;
  /** Those of the first start, with its policy and sandbox. */
  settings: Settings;
  /** What was approved for "always". */
  approved: string[];
}

export interface Noticed {
  /** How much of the log has been judged. */
  position: number;
  /** The latest distinct failures, by which a later keeper knows a repeat. */
  distinct: Failure[];
  /** Repeats too. */
  failures: number;
  /** The ports that it is expected to keep open, and whether they are known to have closed. */
  ports: number[];
  closed: boolean;
  untold: Notice[];
}

export type News =
  { kind: "failure"; failure: Failure; position: number } | { kind: "closed" } | { kind: "not-restarted"; why: string };

export type Notice = News & { at: number; readers: string[] };

const MOST_READERS = 8;
const FIRST_BACKOFF_MS = 250;
/** A run that lasted this long was no quick crash. */
const STEADY_MS = 30_000;
const MOST_QUICK_CRASHES = 5;

export function recipeOf(params: LaunchParams, plan: Plan, call: Call): Recipe {
  const { opening, settings, approved } = call.session;
  return {
    // A key stands for the first start alone.
    params: { ...params, key: undefined, fingerprint: undefined, fromNow: undefined },
    plan,
    identity: params.name && identityOf(params, call),
    caller: callerOf(call),
    origin: call.origin,
    opening,
    settings,
    approved: settings.policy ? [...approved] : [],
  };
}

/** Equal for two calls with the same command, directory and `env`. */
export function identityOf({ env = {}, ...params }: LaunchParams, call: Call): string {
  const variables = Object.keys(env)
    .sort()
    .map((name) => [name, env[name]]);
  const caller = callerOf(call);
  const inShell = params.shell !== undefined && params.workdir === undefined;
  const workdir = inShell ? undefined : realPathOf(resolveWorkdir(params.workdir ?? ".", caller.cwd, caller.env));
  return JSON.stringify([fingerprintOf({ ...params, workdir, stdin: undefined }, call), variables]);
}

export function newRun(job: Job, recipe: Recipe, crashes = 0, readers: string[] = []): Run {
  const noticed = { position: 0, distinct: [], failures: 0, ports: [], closed: false, untold: [] };
  return { recipe, crashes, readers: withReader(readers, job.facts.reader), noticed };
}

export function withReader(readers: string[], reader: string): string[] {
  return [...readers.filter((other) => other !== reader), reader].slice(-MOST_READERS);
}

export interface AfterCrash {
  crashes: number;
  /** Nothing if it is given up. */
  backoffMs?: number;
}

/** What follows a run's end. Nothing unless it crashed and is to be restarted on that. */
export function afterCrash({ recipe, crashes: before }: Run, job: Job): AfterCrash | undefined {
  if (recipe.params.restartOn !== "failure" || !job.crashed) return undefined;
  const crashes = job.durationMs < STEADY_MS ? before + 1 : 0;
  if (crashes >= MOST_QUICK_CRASHES) return { crashes };
  return { crashes, backoffMs: FIRST_BACKOFF_MS * 2 ** Math.max(0, crashes - 1) };
}

export function crashSentence(after: AfterCrash | undefined): string | undefined {
  if (after?.backoffMs !== undefined) return "Hawser restarts it.";
  return after && `That is ${after.crashes} quick crashes in a row, so Hawser gives up. Fix it, and use restart.`;
}
