// Says in one line why a job has not ended. A back end reports on each process, and this chooses what is worth telling.
import { basename } from "node:path";

/** The most telling first: a shell that sleeps beside a process which waits for a lock is not the news. */
const KINDS = [
  "busy",
  "stopped",
  "no-terminal",
  "lock",
  "connecting",
  "disk",
  "peer",
  "fifo",
  "serving",
  "sleeping",
  "writing",
  "idle",
] as const;

export interface Activity {
  /** `serving` is a watcher or a server with nothing to do. */
  kind: (typeof KINDS)[number];
  text: string;
}

export interface ProcessActivity {
  command: string;
  /** Of one core. */
  cpuPercent: number;
  residentBytes: number;
  /** Nothing while it runs. */
  blockedOn?: Activity;
  readsPipe: boolean;
}

export const STOPPED: Activity = { kind: "stopped", text: "stopped" };
export const ON_DISK: Activity = { kind: "disk", text: "waiting for the disk" };
export const SLEEPING: Activity = { kind: "sleeping", text: "sleeping" };
export const IDLE: Activity = { kind: "idle", text: "idle" };

/** Less than this is a timer's tick, and not work. */
const BUSY_PERCENT = 10;
const INTERPRETER = /^(node|bun|deno|python[\d.]*|ruby|perl|php|(ba|da|z)?sh)$/;
const INLINE_SCRIPT = /^(-[a-z]*[cep]|--eval|--print)$/;
const FULL_SCREEN = /^(n?vim?|vim\.\w+|nano|emacs|htop|btop|tig|lazygit)$/;
/** These print nothing before the end of their input. */
const COLLECTORS = /^(tail|sort|wc|tac|column)$/;
/** These fill a buffer first, unless they write to a terminal. */
const BUFFERERS = /^([ef]?grep|rg|sed|[gm]?awk|cut|tr|uniq|jq)$/;
const UNBUFFERED = /\s(-u|--unbuffered|--line-buffered)(\s|$)|fflush/;

export function summarizeActivity(processes: ProcessActivity[], onTerminal: boolean): Activity | undefined {
  const rank = ({ kind }: Activity): number => KINDS.indexOf(kind);
  const [main] = processes
    .toSorted((a, b) => b.cpuPercent - a.cpuPercent)
    .map((member) => activityOf(member, onTerminal))
    .sort((a, b) => rank(a) - rank(b));
  const held = processes.map((member) => heldOutput(member, onTerminal)).findLast(Boolean);
  return main && held ? { ...main, text: `${main.text}; ${held}` } : main;
}

/** As a person would call it: the script, where an interpreter runs one. */
export function programName(command: string): string {
  const [program = "", ...args] = command.split(" ");
  const name = basename(program);
  const at = args.findIndex((argument) => !argument.startsWith("-") || INLINE_SCRIPT.test(argument));
  const script = INTERPRETER.test(name) ? args[at] : undefined;
  return script && !script.startsWith("-") ? basename(script) : name;
}

function activityOf({ command, cpuPercent, residentBytes, blockedOn }: ProcessActivity, onTerminal: boolean): Activity {
  const name = programName(command);
  if (blockedOn === STOPPED) return STOPPED;
  if (cpuPercent >= BUSY_PERCENT || !blockedOn) {
    const megabytes = residentBytes / 1e6;
    const memory = megabytes < 1000 ? `${Math.ceil(megabytes)} MB` : `${(megabytes / 1000).toFixed(1)} GB`;
    return { kind: "busy", text: `${name} is using ${Math.round(cpuPercent)}% CPU and ${memory}` };
  }
  if (onTerminal || !FULL_SCREEN.test(name)) return blockedOn;
  return { kind: "no-terminal", text: `${name} has no terminal: use pty` };
}

function heldOutput({ command, readsPipe }: ProcessActivity, onTerminal: boolean): string | undefined {
  const name = basename(command.split(" ", 1)[0] ?? "");
  if (!readsPipe) return undefined;
  // `tail -n +2` passes lines on, and `tail -f FILE` does not read its input.
  if (COLLECTORS.test(name) && !/^\S*tail .*(\+\d|-[fF] \S)/.test(command))
    return `${name} holds the output back until its input ends`;
  const buffers = !onTerminal && BUFFERERS.test(name) && !UNBUFFERED.test(command);
  return buffers ? `${name} holds the output back in its buffer` : undefined;
}
