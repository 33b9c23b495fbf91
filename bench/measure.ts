/** One line of the table. */
export interface Row {
  work: string;
  hawser: string;
  peer: string;
  result: string;
  /** A row without one is for orientation. */
  target?: string;
  met?: boolean;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function formatMs(ms: number): string {
  return `${Number(ms.toPrecision(3))} ms`;
}

/** One run of one side, which throws if its output is wrong. It may return its own time, to leave out its set-up. */
export type Side = () => unknown;

export interface Race {
  work: string;
  hawser: Side;
  peer: Side;
  peerName: string;
  /** The highest ratio of Hawser's median to the peer's that meets the target. */
  atMost?: number;
  rounds: number;
  warmUps?: number;
}

/** Times both sides in turn, and compares their medians. */
export async function race({ work, hawser, peer, peerName, atMost, rounds, warmUps }: Race): Promise<Row> {
  const times = await medians({ hawser, peer }, rounds, warmUps);
  return compare(work, times.hawser, [peerName, times.peer], atMost);
}

/** Times any number of sides in turn, so that a change in the machine's load falls on them all. */
export async function medians<Name extends string>(
  sides: Record<Name, Side>,
  rounds: number,
  warmUps = rounds / 5,
): Promise<Record<Name, number>> {
  const runs = Object.entries<Side>(sides).map(([name, side]) => ({ name, side, times: [] as number[] }));
  for (let round = -Math.ceil(warmUps); round < rounds; round++) {
    for (const { side, times } of runs) {
      const ms = await time(side);
      if (round >= 0) times.push(ms);
    }
  }
  return Object.fromEntries(runs.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}

export function compare(
  work: string,
  ours: number,
  [peerName, theirs]: [string, number],
  atMost?: number,
  format = formatMs,
): Row {
  const ratio = ours / theirs;
  return {
    work,
    hawser: format(ours),
    peer: `${peerName}: ${format(theirs)}`,
    result: `${Number(ratio.toPrecision(3))}×`,
    ...(atMost !== undefined && { target: `≤ ${atMost}×`, met: ratio <= atMost }),
  };
}

/** A figure whose target is a fixed amount. */
export function within(work: string, value: number, atMost: number, unit: string, peer = ""): Row {
  const format = (amount: number): string => `${amount.toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
  return { work, hawser: format(value), peer, result: "", target: `≤ ${format(atMost)}`, met: value <= atMost };
}

export async function time(side: Side): Promise<number> {
  const start = performance.now();
  const own = await side();
  return typeof own === "number" ? own : performance.now() - start;
}
