// `up` and `down` are plain calls from the caller's own process, so each command passes its caller's policy.
import { isHawserError } from "../../protocol/errors.js";
import type { Params, Result } from "../../protocol/operations.js";
import type { JobEvent, JobResult, ServiceResult, StackResult } from "../../protocol/results.js";
import { hasEnded } from "../../protocol/text.js";
import { portVariable, type ServiceEntry } from "./stack.js";

const READY_MS = 60_000;
/** A service with no condition is ready once it has lasted this long, which a mistyped command does not. */
const SURVIVES_MS = 300;
/** How long after its first port a service may still open the one that it was given. */
const OWN_PORT_MS = 2000;
/** Those of Node, the JVM, debugpy and Delve, which open before the program has begun. */
const DEBUGGER_PORTS = [9229, 5005, 5678, 2345];

type Used = "exec" | "poll" | "kill" | "list";

export interface Driver {
  call<Name extends Used>(name: Name, params: Params<Name>): Promise<Result<Name>>;
  /** Told of each service as soon as its state is known. */
  onService?(result: ServiceResult): void;
}

/** Starts each service as soon as those that it needs are ready. */
export async function up(services: ServiceEntry[], driver: Driver): Promise<StackResult> {
  const events: JobEvent[] = [];
  const results = new Map<string, Promise<ServiceResult>>();
  const bringUp = async (service: ServiceEntry): Promise<ServiceResult> => {
    const needed = await Promise.all(service.needs.map((name) => results.get(name) as Promise<ServiceResult>));
    const isNeeded = services.some(({ needs }) => needs.includes(service.name));
    const result = await settled(service.name, () => start(service, needed, isNeeded, collecting(driver, events)));
    driver.onService?.(result);
    return result;
  };
  for (const service of services) results.set(service.name, bringUp(service));
  return stackResult(await Promise.all(results.values()), events);
}

/** Stops them one by one, the last first. */
export async function down(services: ServiceEntry[], driver: Driver): Promise<StackResult> {
  const events: JobEvent[] = [];
  const { call } = collecting(driver, events);
  const { jobs } = await call("list", {});
  const results: ServiceResult[] = [];
  for (const { name } of services.toReversed()) {
    const result = await settled(name, async () => {
      const runs = jobs.some((job) => job.name === name && (!hasEnded(job) || job.leftovers || job.restarting));
      const job = runs ? await call("kill", { jobId: name }) : undefined;
      return { name, state: !job || (hasEnded(job) && !job.leftovers) ? "stopped" : "failed", job };
    });
    driver.onService?.(result);
    results.push(result);
  }
  return stackResult(results, events);
}

async function start(
  { name, params }: ServiceEntry,
  needed: ServiceResult[],
  isNeeded: boolean,
  { call }: Driver,
): Promise<ServiceResult> {
  const missing = needed.filter(({ state }) => state !== "ready").map((service) => service.name);
  if (missing.length > 0) return { name, state: "skipped", error: `It needs ${missing.join(" and ")}.` };
  const ports = needed.flatMap(({ name, port }) => (port === undefined ? [] : [[portVariable(name), String(port)]]));
  const { waitMs = READY_MS, background = true, untilPort } = params;
  const env = { ...Object.fromEntries(ports), ...params.env };
  let job = await call("exec", { view: "digest", ...params, name, env, waitMs });

  const isSettled = job.met !== undefined || hasEnded(job) || (background && job.repeated);
  if (!isSettled) {
    const wait = { jobId: job.jobId, waitMs: background ? SURVIVES_MS : waitMs, view: "digest" } as const;
    job = (await call("poll", wait)) as JobResult;
  }
  if (isNeeded && untilPort === 0 && params.untilHttp === undefined) job = await withOwnPort(job, params, call);
  const succeeded = job.status === "completed" && job.exitCode === 0;
  const ready = hasEnded(job) ? succeeded && job.met !== false : (job.met ?? background);
  return { name, state: ready ? "ready" : "failed", port: ready ? untilPort || portOf(job, params) : undefined, job };
}

/** The first port to open may be a debugger's or a helper's, which is not the one that others need. */
async function withOwnPort(first: JobResult, params: Params<"exec">, call: Driver["call"]): Promise<JobResult> {
  const given = givenPort(first, params);
  const isNamed = /\$\{?PORT\b/.test(params.command ?? "");
  const deadline = performance.now() + (params.waitMs ?? READY_MS);
  let job = first;
  const lacksIt = (): boolean => !hasEnded(job) && !job.ports?.some((port) => port === given);
  const mustWait = (): boolean => isNamed || servingPorts(job).length === 0;
  if (given === undefined || !first.met || (first.repeated && !mustWait())) return first;
  while (lacksIt() && (job === first || mustWait()) && performance.now() < deadline) {
    job = (await call("poll", {
      jobId: job.jobId,
      untilPort: given,
      waitMs: OWN_PORT_MS,
      view: "digest",
    })) as JobResult;
  }
  if (hasEnded(job) || (lacksIt() && mustWait())) return { ...job, met: false, output: `${first.output}${job.output}` };
  return { ...first, ports: job.ports };
}

function givenPort({ port }: JobResult, { env }: Params<"exec">): number | undefined {
  return port ?? (Number(env?.PORT) || undefined);
}

function servingPorts({ ports = [] }: JobResult): number[] {
  return ports.filter((port) => !DEBUGGER_PORTS.includes(port));
}

/** The port that it was given, unless it has opened only others. */
function portOf(job: JobResult, params: Params<"exec">): number | undefined {
  const given = givenPort(job, params);
  return given !== undefined && job.ports?.includes(given) ? given : (servingPorts(job)[0] ?? given);
}

/** A refusal, as by the policy, is that service's failure. The others go on. */
async function settled(name: string, work: () => Promise<ServiceResult>): Promise<ServiceResult> {
  try {
    return await work();
  } catch (error) {
    if (!isHawserError(error) || error.code === "cancelled") throw error;
    return { name, state: "failed", error: error.message };
  }
}

/** News of other jobs rides on any answer, and is told only once. */
function collecting(driver: Driver, events: JobEvent[]): Driver {
  return {
    async call(name, params) {
      const result = await driver.call(name, params);
      events.push(...(result.events ?? []));
      return { ...result, events: undefined };
    },
  };
}

function stackResult(services: ServiceResult[], events: JobEvent[]): StackResult {
  const ok = services.every(({ state }) => state === "ready" || state === "stopped");
  return { ok, services, events: events.length > 0 ? events : undefined };
}
