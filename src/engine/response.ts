// When a program has finished responding to input. One that blocks on its input again has, by the kernel's word.
// One with an event loop watches its input all along, so there the output and its pauses have to tell.
import { CR, countNewlines, ESC, LF } from "../text/bytes.js";
import type { Execution, Prompt } from "./execution.js";

/** A program that has responded, and has been quiet for this long, is taken to have no further prompt. */
const LAST_RESPONSE_MS = 500;
/** A prompt with nothing before it may only mean that the request was passed on, as a debugger's does. */
const BARE_PROMPT_MS = 250;
/** The quiet after which a screen has settled: once it has been drawn on, and if it has not. */
const SETTLED_MS = { keys: { drawn: 60, untouched: 250 }, escape: { drawn: 150, untouched: Infinity } };
const ESCAPE_PAUSE_MS = 40;
/** Longer than an editor waits to tell Escape from the start of a key's sequence. An animated screen gets as long. */
const LONGEST_SETTLING_MS = 1200;

const ENTER: unknown[] = [CR, LF];

type Response = () => { prompt?: Prompt } | undefined;

/** Call it before the input is sent. The function that it gives answers once the program has responded. */
export function watchResponse(execution: Execution, bytes: Buffer): Response {
  const { log, emulator } = execution.output;
  if (emulator?.alternate) return watchScreen(execution, bytes);
  const answersPrompt = ENTER.includes(bytes.at(-1)) && log.endsMidLine;
  if (!answersPrompt) return () => (execution.prompts.inputTaken() ? {} : undefined);

  // An event loop, such as ssh or Node's REPL, watches its input while it still works, so its next prompt is awaited.
  const { size, totalLines } = log;
  const lastLine = (): string => execution.lastLine();
  const earlierPrompt = lastLine();
  const echoedLines = emulator ? 1 + countNewlines(bytes.subarray(0, -1)) : 0;
  const isOneLine = !bytes.subarray(0, -1).some((byte) => ENTER.includes(byte));
  const mayGoOn = (): boolean =>
    log.totalLines <= totalLines + echoedLines && execution.quietMs < BARE_PROMPT_MS && lastLine() === earlierPrompt;
  return () => {
    const prompt = execution.prompt();
    if (prompt !== "no") {
      const isFinal =
        (log.size > size && !mayGoOn()) || prompt === "guessed" || execution.child.inputWait() === "blocked";
      return isFinal ? { prompt } : undefined;
    }
    // The same prompt again needs no quiet to be told from a pause in the output.
    const repeated = log.totalLines > totalLines && execution.prompts.inputTaken() && lastLine() === earlierPrompt;
    if (repeated) return mayGoOn() ? undefined : { prompt: "waiting" };
    // After several lines, a prompt may be the one between two of them.
    const known = isOneLine && execution.prompts.showsKnownPrompt() && log.totalLines > totalLines;
    if (known) return mayGoOn() ? undefined : { prompt: "guessed" };
    const responded = !log.endsMidLine && log.totalLines >= totalLines + echoedLines;
    return responded && execution.quietMs >= LAST_RESPONSE_MS && execution.prompts.inputTaken() ? {} : undefined;
  };
}

function watchScreen(execution: Execution, bytes: Buffer): Response {
  const { log } = execution.output;
  const endsInEscape = bytes.at(-1) === ESC;
  // Escape takes effect only after a pause, so what is drawn before one does not show it.
  let sizeBefore = endsInEscape ? Infinity : log.size;
  let takenAt: number | undefined;
  return () => {
    const isTaken = execution.prompts.inputTaken();
    if (execution.quietMs >= ESCAPE_PAUSE_MS) sizeBefore = Math.min(sizeBefore, log.size);
    if (!isTaken) return undefined;
    takenAt ??= performance.now();
    const needed = SETTLED_MS[endsInEscape ? "escape" : "keys"][log.size > sizeBefore ? "drawn" : "untouched"];
    const settled = execution.quietMs >= needed || performance.now() - takenAt >= LONGEST_SETTLING_MS;
    return settled || execution.child.inputWait() === "blocked" ? {} : undefined;
  };
}
