// A burst of launches or kills would run in one turn of the event loop, and the keeper would seem dead meanwhile.
const PER_TURN = 8;

const waiting: (() => void)[] = [];
let passed = 0;

/** Nothing, if the caller may do its costly step in this turn. Otherwise a promise of a later turn, in order. */
export function pace(): Promise<void> | undefined {
  if (passed >= PER_TURN) return new Promise((resolve) => waiting.push(resolve));
  if (passed++ === 0) setImmediate(nextTurn);
  return undefined;
}

function nextTurn(): void {
  const admitted = waiting.splice(0, PER_TURN);
  passed = admitted.length;
  if (passed > 0) setImmediate(nextTurn);
  for (const resolve of admitted) resolve();
}
