/** One line of the table. */
export interface Row {
  work: string;
  hawser: string;
  peer: string;
  result: string;
  target: string;
  met: boolean;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function formatMs(ms: number): string {
  return `${Number(ms.toPrecision(3))} ms`;
}

/** One run of one side, which throws if its output is wrong. It may return its own time, to leave out its set-up. */
type Side = () => unknown;

export interface Race {
  work: string;
  hawser: Side;
  peer: Side;
  peerName: string;
  /** The highest ratio of Hawser's median to the peer's that meets the target. */
  atMost: number;
  rounds: number;
  warmUps?: number;
}

/** Times both sides in turn, and compares their medians. */
export async function race({ work, hawser, peer, peerName, atMost, rounds, warmUps = rounds / 5 }: Race): Promise<Row> {
  const ours: number[] = [];
  const theirs: number[] = [];
  for (let round = -Math.ceil(warmUps); round < rounds; round++) {
    const [our, their] = [await time(hawser), await time(peer)];
    if (round < 0) continue;
    ours.push(our);
    theirs.push(their);
  }
  const ratio = median(ours) / median(theirs);
  return {
    work,
    hawser: formatMs(median(ours)),
    peer: `${peerName}: ${formatMs(median(theirs))}`,
    result: `${Number(ratio.toPrecision(3))}×`,
    target: `≤ ${atMost}×`,
    met: ratio <= atMost,
  };
}

async function time(side: Side): Promise<number> {
  const start = performance.now();
  const own = await side();
  return typeof own === "number" ? own : performance.now() - start;
}
