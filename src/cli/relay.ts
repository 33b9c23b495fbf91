import { fstatSync, statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { Link } from "../client/link.js";
import { parameters } from "../protocol/parameters.js";

/** How long detaching waits for a job to take what was typed before it. */
const LAST_KEYS_MS = 1000;

/** Ctrl-], as in telnet. */
const DETACH_KEY = "\x1d";

/** Hawser's terminal has answered the program's queries already, so the answers of the person's are dropped. */
const QUERY_ANSWERS =
  /\x1b\[\??\d+;\d+R|\x1b\[[?>][\d;]*c|\x1b\[0n|\x1b\[\??[\d;]+\$y|\x1b\]\d+;[^\x07\x1b]*(?:\x07|\x1b\\)/g;

/** Undoes the modes that a program may have set: attributes, cursor, keypad, paste, mouse and scroll region. */
const RESET_MODES =
  "\x1b[0m\x1b[?25h\x1b[?1l\x1b>\x1b[?2004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?7h\x1b7\x1b[r\x1b[?1047l\x1b8";

/** The size of the person's terminal, within what a job's may be. */
export function terminalSize(): { cols: number; rows: number } | undefined {
  const { columns, rows } = process.stdout;
  if (!columns || !rows) return undefined;
  return { cols: Math.min(columns, parameters.cols.maximum), rows: Math.min(rows, parameters.rows.maximum) };
}

/** Passes this process's stdin to a job, no faster than the job reads it. */
export async function relayInput(link: Link, jobId: string): Promise<void> {
  for await (const chunk of isNullDevice(0) ? [] : process.stdin) {
    if (!(await link.call("feed", { jobId, base64: chunk.toString("base64") })).accepted) return;
  }
  await link.call("feed", { jobId, eof: true });
}

/** It is the stdin that most agents give. Node would start its thread pool to learn that it is empty. */
export function isNullDevice(fd: number): boolean {
  return fstatSync(fd).rdev === statSync("/dev/null").rdev;
}

/** Hands the person's keyboard and window size to a job. The terminal is restored however this process exits. */
export function relayTerminal(link: Link, jobId: string, onDetach?: () => void): void {
  process.stdin.setRawMode(true);
  process.on("exit", () => process.stdout.write(RESET_MODES));
  relayKeys(link, jobId, { onDetach });
}

/** The same, from a terminal that is raw already. */
export function relayKeys(
  link: Link,
  jobId: string,
  { onDetach, onTyped }: { onDetach?(): void; onTyped?(): void },
): void {
  const { stdin, stdout } = process;
  // A job that has just ended takes neither, and its stream says so.
  const ignore = (): void => {};
  const resize = (): void => {
    const size = terminalSize();
    if (size) link.call("resize", { jobId, ...size }).catch(ignore);
  };
  stdout.on("resize", resize);
  if (onDetach) resize();

  // One feed at a time, because several that wait for a broken link could overtake each other.
  let unsent = "";
  let sent = Promise.resolve();
  const send = async (): Promise<void> => {
    const base64 = Buffer.from(unsent, "latin1").toString("base64");
    unsent = "";
    if (base64 !== "") await link.call("feed", { jobId, base64 }).catch(ignore);
  };
  stdin.on("data", (chunk: Buffer) => {
    const typed = chunk.toString("latin1").replace(QUERY_ANSWERS, "");
    const [before = "", after] = onDetach ? typed.split(DETACH_KEY) : [typed];
    if (before !== "") onTyped?.();
    unsent += before;
    sent = sent.then(send);
    if (after !== undefined) void Promise.race([sent, delay(LAST_KEYS_MS)]).then(onDetach);
  });
}
