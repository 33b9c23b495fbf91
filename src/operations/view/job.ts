// One job, for a person. None of these moves a reader's position, consumes an event or resizes a terminal.
import { waitUntil } from "../../engine/watchers.js";
import { describe } from "../../jobs/answer.js";
import type { Job } from "../../jobs/job.js";
import { HawserError } from "../../protocol/errors.js";
import type { Params, Result } from "../../protocol/operations.js";
import { inSlices, type Steps } from "../../protocol/slices.js";
import type { ColouredLines, Inspection, Members, StyledScreen } from "../../protocol/view.js";
import { editorEchoesOf } from "../../secrets/editor-echoes.js";
import { visibleRows } from "../../terminal/frame.js";
import { styledRuns } from "../../terminal/rows.js";
import type { Call } from "../call.js";
import { enterKeyOf, feed, takingInput } from "../input.js";

const MOST_LINES = 500;
const MOST_MEMBERS = 500;

/** How the output stands, once that differs from `revision` or the wait is over. */
export async function inspect(job: Job, params: Params<"inspect">, { signal }: Call): Promise<Inspection> {
  await waitUntil(job, () => revisionOf(job) !== params.revision, signal, params.waitMs ?? 0);
  const revision = revisionOf(job);
  const wantsScreen = params.withScreen && revision !== params.revision;
  const styledScreen = wantsScreen ? await inSlices(styledScreenOf(job), "screen", signal) : undefined;
  return { ...describe(job, {}, "no"), revision, dropped: job.output.log.droppedLines, styledScreen };
}

export async function lines(job: Job, { offset, limit }: Params<"lines">, { signal }: Call): Promise<ColouredLines> {
  const coloured = await job.output.log.coloured(offset, Math.min(limit, MOST_LINES), signal);
  return { ...job.state(), ...coloured };
}

export async function members(job: Job, _: unknown, { runtime }: Call): Promise<Members> {
  const usage = new Map((await runtime.backend.usage()).map((row) => [row.pid, row]));
  const tree = job.released ? [] : (job.execution?.child.tree.members() ?? job.leftovers());
  const named = tree.slice(0, MOST_MEMBERS).map(({ pid, command }) => {
    const { ppid = 0, cpuPercent, residentBytes } = usage.get(pid) ?? {};
    return { pid, ppid, command: job.output.redactor.text(command), cpuPercent, residentBytes };
  });
  return { ...job.state(), members: named };
}

/** Sends a line that is masked from then on, since the program may echo it. Where it would not be, nothing is sent. */
export function submitSecret(job: Job, { data }: Params<"submit-secret">, call: Call): Promise<Result<"feed">> {
  const execution = takingInput(job);
  const { input, output, sinks } = execution;
  const secret = data.trim();
  if (secret === "" || /\p{Cc}/u.test(data))
    throw new HawserError("invalid_params", "A secret must be one line of text. Nothing was sent.");
  input.addSecret(secret, "password");
  const exposure = [
    output.redactor.text(secret) === secret && "its settings turn redaction off",
    sinks.size > 0 && !input.isAtPasswordPrompt && "a caller is reading its exact bytes",
  ].find(Boolean);
  if (exposure)
    throw new HawserError("unsupported", `The secret cannot be hidden in this job: ${exposure}. Nothing was sent.`);
  if (execution.child.terminalMode()?.cooked === false)
    for (const echo of editorEchoesOf(secret)) input.addSecret(echo, "password");
  return feed(job, { jobId: job.id, base64: Buffer.from(data + enterKeyOf(job)).toString("base64") }, call);
}

/** Output that the redactor holds back is on the screen before it is in the log. */
function revisionOf({ output, execution, phase, facts: { terminal } }: Job): string {
  return [phase.name, output.log.size, execution?.activity, terminal?.cols, terminal?.rows].join();
}

function* styledScreenOf({ output, ended }: Job): Steps<StyledScreen | undefined> {
  const frame = yield* output.snapshot();
  if (!frame) return undefined;
  const { applicationCursor = false, bracketedPaste = false } = output.emulator?.modes ?? {};
  const { cols, cursor, cursorHidden } = frame;
  const rows: StyledScreen["rows"] = [];
  for (const row of yield* visibleRows(frame, output.redactor)) {
    rows.push(styledRuns(row, cols));
    yield;
  }
  return { rows, cols, cursor: cursorHidden || ended ? undefined : cursor, applicationCursor, bracketedPaste };
}
