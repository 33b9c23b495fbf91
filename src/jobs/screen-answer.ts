import type { JobResult, Screen } from "../protocol/results.js";
import { cursorSentence, screenText } from "../protocol/text.js";
import type { Job } from "./job.js";
import type { Requester } from "./requester.js";

/** More of the screen than this is read better as a whole. */
const FEW = { rows: 1 / 4, text: 2 / 3 };

/** A full-screen program's output: its screen, or after input the rows that this reader has not seen, if they are few. */
export function screenAnswer(job: Job, requester: Requester, screen: Screen, afterInput: boolean): Partial<JobResult> {
  const before = job.execution?.screensShown.get(requester.reader);
  markScreenShown(job, requester, screen);
  const output = screenText(screen);
  if (!afterInput || before?.length !== screen.rows) return { output };
  const changed = screen.lines.flatMap((line, y) => (line === before[y] ? [] : `${y + 1}| ${line}`.trimEnd()));
  const rows = changed.map((row) => `${row}\n`).join("");
  const what = changed.length > 0 ? "These are the rows that changed, by number." : "The screen has not changed.";
  const note = `${what} ${cursorSentence(screen)}`;
  const areFew = changed.length <= screen.rows * FEW.rows && rows.length + note.length <= output.length * FEW.text;
  return areFew ? { output: rows, note } : { output };
}

export function markScreenShown({ execution }: Job, { reader, unlessReceived }: Requester, screen?: Screen): void {
  if (!execution) return;
  const forget = (): unknown => execution.screensShown.delete(reader);
  if (!screen?.alternate) return void forget();
  execution.screensShown.set(reader, screen.lines);
  unlessReceived(forget);
}
