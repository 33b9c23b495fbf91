/** Printable ASCII, from the most to the least common in logs and source code. */
const BY_FREQUENCY =
  " etsoirnalc/d.pmu01-2:hg_fb3\"54,689=7vy()kwxETSAIRCNO[]LDP'MF;{}jB*UGH><#@zqWV|+\\K$Y&!X%`?JQZ^~";

/** Their letters stand together far more often than by chance. */
const COMMON_WORDS =
  "access account api app auth client data hook key load package pass path secret service session share token user";

const RARITY = new Uint8Array(256).fill(40);
for (const [rank, character] of [...BY_FREQUENCY].entries()) RARITY[character.charCodeAt(0)] = rank;

/** The offset of the `length` bytes of `literal` that are least likely to turn up by chance. */
export function rarestPart(literal: Buffer, length: number): number {
  let best = 0;
  let bestScore = -1;
  for (let at = 0; at + length <= literal.length; at++) {
    const part = literal.subarray(at, at + length);
    // Repeats, as in rules and padding, are common whatever the byte.
    const letters = part.reduce(
      (sum, byte, i) => sum + (byte === part[i - 1] ? 0 : Math.log(2 + (RARITY[byte] ?? 0))),
      0,
    );
    const score = holdsCommonSyllable(part) ? letters / 2 : letters;
    if (score > bestScore) {
      best = at;
      bestScore = score;
    }
  }
  return best;
}

function holdsCommonSyllable(part: Buffer): boolean {
  const text = part.toString("latin1").toLowerCase();
  return [...text.slice(2)].some((_, at) => COMMON_WORDS.includes(text.slice(at, at + 3)));
}
