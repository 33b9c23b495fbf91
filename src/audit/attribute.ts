import { DEFAULT_WATCH, lastName, type Mention, mentionsIn, scriptOf } from "./programs.js";
import { type Attempt, BUN_SHELL, type SentinelRecord, type StepResult, type TraceRecord } from "./records.js";

export interface AttributionInput {
  sentinelRecords: readonly SentinelRecord[];
  traceRecords: readonly TraceRecord[];
  steps: readonly StepResult[];
  /** The programs to look for in shell commands. By default Node, its package managers, and the sentinels' names. */
  watch?: readonly string[];
}

interface TracedSpawn {
  trace: TraceRecord;
  step: string | null;
  /** The launch of the traced program itself, unless that is a shell that nobody watches. */
  argv: string[] | undefined;
  /** For a shell: the watched programs in its script. */
  mentions: Mention[] | undefined;
}

/** Joins the two kinds of evidence into one attempt for each launch. Only process ids link them. */
export function attributeSpawns({ sentinelRecords, traceRecords, steps, watch }: AttributionInput): Attempt[] {
  const watched = new Set((watch ?? [...DEFAULT_WATCH, ...sentinelRecords.map(({ name }) => name)]).map(lastName));
  const begun = steps.filter(({ status }) => status !== "skipped");
  const lastStep = (hasBegun: (step: StepResult) => boolean) => (begun.findLast(hasBegun) ?? begun[0])?.name ?? null;

  const calls = traceRecords.map((trace): TracedSpawn => {
    const [program = "", ...args] = trace.cmd;
    const script = scriptOf(trace.cmd);
    const isDirect = watched.has(lastName(program)) || (script === undefined && !watch && !trace.bypasses);
    return {
      trace,
      step: lastStep(({ startMs }) => startMs <= trace.ts),
      argv: isDirect ? [lastName(program), ...args] : undefined,
      mentions: script === undefined ? undefined : mentionsIn(script, watched),
    };
  });

  const indexes = new Map<number | undefined, CallIndex>();
  const indexFor = ({ namespace }: { namespace?: number }): CallIndex => {
    const index = indexes.get(namespace) ?? new CallIndex(calls.filter(({ trace }) => trace.namespace === namespace));
    indexes.set(namespace, index);
    return index;
  };
  const attempts = sentinelRecords.map((record, place): Attempt => {
    const sentinel = { ...record, index: record.index ?? place };
    const step = lastStep(({ sentinelStart }) => sentinelStart <= sentinel.index);
    const argv = [lastName(sentinel.name), ...sentinel.argv];
    const trace = indexFor(sentinel).claim(sentinel, argv, step)?.trace;
    return { step, argv, stack: trace?.stack ?? [], sentinel, ...(trace && { trace }) };
  });

  for (const call of calls) {
    const { step, trace } = call;
    for (const argv of indexFor(trace).unseenLaunches(call)) attempts.push({ step, argv, stack: trace.stack, trace });
  }
  return attempts;
}

/** Finds the call behind a sentinel in constant time, and remembers which calls the sentinels have accounted for. */
class CallIndex {
  /** Latest first, so that `pop` takes them in order. */
  readonly #direct = new Map<string, TracedSpawn[]>();
  readonly #bunShells = new Map<string, TracedSpawn[]>();
  readonly #shells = new Map<number, TracedSpawn[]>();
  readonly #claimed = new Set<TracedSpawn>();
  /** The sentinels' paths and names, for each call that may launch a watched program without one. */
  readonly #runUnder = new Map<number | null, Set<string>>();

  constructor(calls: TracedSpawn[]) {
    for (const call of calls.toReversed()) {
      const { cmd, pid, childPid, bypasses } = call.trace;
      if (bypasses || call.mentions?.some(isByPath)) this.#runUnder.set(shellOf(call.trace), new Set());
      if (cmd[0] === BUN_SHELL) {
        for (const { program, args } of call.mentions ?? []) {
          const isLiteral = !args().some((arg) => /[$*?{~]/.test(arg));
          add(this.#bunShells, keyOf(pid, [lastName(program), ...(isLiteral ? args() : [ANY_ARGUMENTS])]), call);
        }
      } else if (childPid !== null) {
        if (call.argv) add(this.#direct, keyOf(childPid, call.argv), call);
        if (call.mentions || bypasses) add(this.#shells, childPid, call);
      }
    }
  }

  claim(sentinel: SentinelRecord, argv: string[], step: string | null): TracedSpawn | undefined {
    const lineage = [sentinel.pid, ...sentinel.ancestors.map(({ pid }) => pid)];
    for (const pid of lineage)
      this.#runUnder
        .get(pid)
        ?.add(sentinel.exe ?? "")
        .add(lastName(sentinel.name));

    const direct = this.#direct.get(keyOf(sentinel.pid, argv))?.pop();
    if (direct) {
      this.#claimed.add(direct);
      return direct;
    }
    for (const pid of lineage) {
      // A process id may come round again in a later step.
      const shells = this.#shells.get(pid);
      const call = this.#bunShellIn(pid, argv) ?? shells?.find((shell) => shell.step === step) ?? shells?.at(-1);
      if (call) return call;
    }
    return undefined;
  }

  /** The launches in a call for which no sentinel ran. */
  unseenLaunches(call: TracedSpawn): string[][] {
    const launches = call.argv && !this.#claimed.has(call) ? [call.argv] : [];
    const named = new Set<string>();
    for (const { program, args } of call.mentions?.filter(isByPath) ?? []) {
      const wasSeen = this.#runUnder.get(shellOf(call.trace))?.has(program);
      if (!wasSeen && !named.has(program)) launches.push([lastName(program), ...args()]);
      named.add(program);
    }
    for (const [program = "", ...args] of call.trace.bypasses ?? []) {
      const name = lastName(program);
      if (!this.#runUnder.get(shellOf(call.trace))?.has(name)) launches.push([name, ...args]);
    }
    return launches;
  }

  /** Bun's shell has no process of its own, so the caller's id is not enough: the command must be the same too. */
  #bunShellIn(pid: number, argv: string[]): TracedSpawn | undefined {
    if (this.#bunShells.size === 0) return undefined;
    const calls =
      this.#bunShells.get(keyOf(pid, argv)) ?? this.#bunShells.get(keyOf(pid, [argv[0] ?? "", ANY_ARGUMENTS]));
    return calls && calls.length > 1 ? calls.pop() : calls?.[0];
  }
}

function isByPath({ program }: Mention): boolean {
  return program.includes("/");
}

function shellOf({ cmd, pid, childPid }: TraceRecord): number | null {
  return cmd[0] === BUN_SHELL ? pid : childPid;
}

/** No real argument can hold a NUL byte. */
const ANY_ARGUMENTS = "\0*";

function keyOf(pid: number, argv: string[]): string {
  return `${pid}\0${argv.join("\0")}`;
}

function add<Key>(map: Map<Key, TracedSpawn[]>, key: Key, call: TracedSpawn): void {
  const calls = map.get(key);
  if (calls) calls.push(call);
  else map.set(key, [call]);
}
