import { HawserError } from "../protocol/errors.js";
import { formatBytes, LIMITS } from "../protocol/limits.js";
import { CR, countNewlines, LF } from "../text/bytes.js";
import type { Job } from "./job.js";
import type { Prompt, Run } from "./run.js";

const MAX_QUEUED_BYTES = 2 * LIMITS.inputBytes;
const MAX_PASSWORD_CHARS = 4096;
const MAX_PROMPT_BYTES = 1024;

/** A program that has responded, and has been quiet for this long, is taken to have no further prompt. */
const LAST_RESPONSE_MS = 500;

const ENTER: unknown[] = [CR, LF];

/** Enter, and C-d, which also hands a line to the program. */
const LINE_END = /[\r\n\x04]/;

/** For each job that takes input: what the kernel has not taken yet, and the hidden line being typed. */
const states = new WeakMap<Run, { queuedBytes: number; hiddenLine: string }>();

/** The job's live side, if it can take input now. */
export function inputOf(job: Job): Run {
  if (job.run?.takesInput) return job.run;
  const why = job.ended ? "has ended" : "has no open stdin";
  const remedy = "Start it with background: true or pty: true, and no stdin text, to type into it.";
  throw new HawserError("stdin_closed", `Job ${job.id} ${why}, so nothing was sent. ${remedy}`);
}

/** Queues input. Resolves once the kernel has it all, or with false if the program closed its input first. */
export function sendInput(run: Run, bytes: Buffer, eof = false): Promise<boolean> {
  const state = states.get(run) ?? { queuedBytes: 0, hiddenLine: "" };
  states.set(run, state);
  if (state.queuedBytes + bytes.length > MAX_QUEUED_BYTES) {
    const message = `The job has not read its last ${formatBytes(state.queuedBytes)} of input, so nothing was sent.`;
    throw new HawserError("limit_exceeded", message);
  }

  const mode = run.child.terminalMode();
  const atPasswordPrompt = mode?.cooked && !mode.echo && bytes.length <= MAX_PASSWORD_CHARS;
  const lines = atPasswordPrompt ? `${state.hiddenLine}${bytes}${eof ? "\n" : ""}`.split(LINE_END) : [];
  state.hiddenLine = lines.pop()?.slice(-MAX_PASSWORD_CHARS) ?? "";
  // The program may get the line as typed or as corrected, depending on the terminal's editing keys.
  for (const password of lines.flatMap((line) => [line, corrected(line)])) {
    if (password !== "") run.output.redactor.addSecret(password, "password");
  }

  run.noteActivity();
  state.queuedBytes += bytes.length;
  const sent = bytes.length > 0 ? run.child.write(bytes) : Promise.resolve(true);
  if (eof) run.child.endInput();
  return sent.finally(() => {
    state.queuedBytes -= bytes.length;
  });
}

/** Call it before the input is sent. The function that it gives answers once the program has responded. */
export function watchResponse(run: Run, bytes: Buffer): () => { prompt?: Prompt } | undefined {
  const { log, emulator } = run.output;
  const answersPrompt = ENTER.includes(bytes.at(-1)) && log.endsMidLine && !emulator?.alternate;
  if (!answersPrompt) return () => (run.prompts.inputTaken() ? {} : undefined);

  // An event loop, such as ssh or Node's REPL, watches its input while it still works, so its next prompt is awaited.
  const { size, totalLines } = log;
  const lastLine = (): string => log.tail(1, MAX_PROMPT_BYTES);
  const earlierPrompt = lastLine();
  const echoedLines = emulator ? 1 + countNewlines(bytes.subarray(0, -1)) : 0;
  return () => {
    const prompt = run.prompt();
    if (prompt !== "no") return log.size > size || run.child.inputWait() !== "watching" ? { prompt } : undefined;
    // The same prompt again needs no quiet to be told from a pause in the output.
    const repeated = log.totalLines > totalLines && run.prompts.inputTaken() && lastLine() === earlierPrompt;
    if (repeated) return { prompt: "waiting" };
    const responded = !log.endsMidLine && log.totalLines >= totalLines + echoedLines;
    return responded && run.quietMs >= LAST_RESPONSE_MS && run.prompts.inputTaken() ? {} : undefined;
  };
}

/** What a cooked terminal leaves of a line after Backspace, C-w and C-u, or C-c, which discards it too. */
function corrected(line: string): string {
  let kept = "";
  for (const key of line) {
    if (key === "\x7f") kept = kept.replace(/.$/su, "");
    else if (key === "\x17") kept = kept.slice(0, kept.replace(/\W/g, " ").trimEnd().lastIndexOf(" ") + 1);
    else kept = key === "\x15" || key === "\x03" ? "" : kept + key;
  }
  return kept;
}
