/** Printable ASCII, from the most to the least common in logs and source code. */
const BY_FREQUENCY =
  " etsoirnalc/d.pmu01-2:hg_fb3\"54,689=7vy()kwxETSAIRCNO[]LDP'MF;{}jB*UGH><#@zqWV|+\\K$Y&!X%`?JQZ^~";

/** Their letters stand together far more often than by chance. */
const COMMON_WORDS =
  "access account api app auth client data hook key load package pass path secret service session share token user";

const SYLLABLES = new Set(Array.from(COMMON_WORDS.slice(2), (_, at) => COMMON_WORDS.slice(at, at + 3)));

const RARITY = new Float64Array(256).fill(Math.log(42));
for (const [rank, character] of [...BY_FREQUENCY].entries()) RARITY[character.charCodeAt(0)] = Math.log(2 + rank);

/** The offset of the `length` bytes of `literal` that are least likely to turn up by chance. */
export function rarestPart(literal: Buffer, length: number): number {
  const text = literal.toString("latin1").toLowerCase();
  let best = 0;
  let bestScore = -1;
  for (let start = 0; start + length <= literal.length; start++) {
    let letters = 0;
    let isCommon = false;
    for (let at = start; at < start + length; at++) {
      // Repeats, as in rules and padding, are common whatever the byte.
      if (at === start || literal[at] !== literal[at - 1]) letters += RARITY[literal[at] as number] as number;
      isCommon ||= at >= start + 2 && SYLLABLES.has(text.slice(at - 2, at + 1));
    }
    const score = isCommon ? letters / 2 : letters;
    if (score > bestScore) {
      best = start;
      bestScore = score;
    }
  }
  return best;
}
