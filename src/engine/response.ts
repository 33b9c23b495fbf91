import { CR, countNewlines, LF } from "../text/bytes.js";
import type { Execution, Prompt } from "./execution.js";

const MAX_PROMPT_BYTES = 1024;

/** A program that has responded, and has been quiet for this long, is taken to have no further prompt. */
const LAST_RESPONSE_MS = 500;

const ENTER: unknown[] = [CR, LF];

/** Call it before the input is sent. The function that it gives answers once the program has responded. */
export function watchResponse(execution: Execution, bytes: Buffer): () => { prompt?: Prompt } | undefined {
  const { log, emulator } = execution.output;
  const answersPrompt = ENTER.includes(bytes.at(-1)) && log.endsMidLine && !emulator?.alternate;
  if (!answersPrompt) return () => (execution.prompts.inputTaken() ? {} : undefined);

  // An event loop, such as ssh or Node's REPL, watches its input while it still works, so its next prompt is awaited.
  const { size, totalLines } = log;
  const lastLine = (): string => log.tail(1, MAX_PROMPT_BYTES);
  const earlierPrompt = lastLine();
  const echoedLines = emulator ? 1 + countNewlines(bytes.subarray(0, -1)) : 0;
  return () => {
    const prompt = execution.prompt();
    if (prompt !== "no") return log.size > size || execution.child.inputWait() !== "watching" ? { prompt } : undefined;
    // The same prompt again needs no quiet to be told from a pause in the output.
    const repeated = log.totalLines > totalLines && execution.prompts.inputTaken() && lastLine() === earlierPrompt;
    if (repeated) return { prompt: "waiting" };
    const responded = !log.endsMidLine && log.totalLines >= totalLines + echoedLines;
    return responded && execution.quietMs >= LAST_RESPONSE_MS && execution.prompts.inputTaken() ? {} : undefined;
  };
}
