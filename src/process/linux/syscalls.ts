import { readProc, readTraced } from "./proc.js";

/** What a sleeping thread waits for. */
export interface Wait {
  /** The descriptors that it wants to read. */
  fds: number[];
  timed: boolean;
}

type Decoder = (task: string, args: bigint[]) => Wait;

const READABLE = 1;
const SYSCALL_BYTES = 256;
const POLLFD_BYTES = 8;

const int = (register: bigint | undefined): number => Number(BigInt.asIntN(32, register ?? 0n));

function memory(task: string, address: bigint | undefined, length: number): Buffer {
  return Buffer.from((address && readTraced(`${task}/mem`, length, address)) || "", "latin1");
}

function selected(task: string, [count, set]: bigint[]): number[] {
  const bits = memory(task, set, Math.ceil(int(count) / 8));
  const fds = Array.from({ length: Math.min(int(count), bits.length * 8) }, (_, fd) => fd);
  return fds.filter((fd) => bits.readUInt8(fd >> 3) & (1 << (fd & 7)));
}

function polled(task: string, [entries, count]: bigint[]): number[] {
  const table = memory(task, entries, int(count) * POLLFD_BYTES);
  const fds: number[] = [];
  for (let at = 0; at + POLLFD_BYTES <= table.length; at += POLLFD_BYTES) {
    if (table.readInt16LE(at + 4) & READABLE) fds.push(table.readInt32LE(at));
  }
  return fds;
}

function epolled(task: string, [epoll]: bigint[]): number[] {
  const entries = (readProc(`${task}/fdinfo/${int(epoll)}`) ?? "").matchAll(/^tfd: *(\d+) events: *(\w+)/gm);
  return [...entries].filter(([, , events]) => Number(`0x${events}`) & READABLE).map(([, fd]) => Number(fd));
}

const read: Decoder = (_, [fd]) => ({ fds: [int(fd)], timed: false });
const sleep: Decoder = () => ({ fds: [], timed: true });
const select: Decoder = (task, args) => ({ fds: selected(task, args), timed: args[4] !== 0n });
const poll: Decoder = (task, args) => ({ fds: polled(task, args), timed: int(args[2]) >= 0 });
const ppoll: Decoder = (task, args) => ({ fds: polled(task, args), timed: args[2] !== 0n });
const epoll: Decoder = (task, args) => ({ fds: epolled(task, args), timed: int(args[3]) >= 0 });
const epoll2: Decoder = (task, args) => ({ fds: epolled(task, args), timed: args[3] !== 0n });

const SYSCALLS: Record<string, { x64: number; arm64?: number; decode: Decoder }> = {
  read: { x64: 0, arm64: 63, decode: read },
  readv: { x64: 19, arm64: 65, decode: read },
  preadv2: { x64: 327, arm64: 286, decode: read },
  splice: { x64: 275, arm64: 76, decode: read },
  recvfrom: { x64: 45, arm64: 207, decode: read },
  recvmsg: { x64: 47, arm64: 212, decode: read },
  accept: { x64: 43, arm64: 202, decode: read },
  accept4: { x64: 288, arm64: 242, decode: read },
  nanosleep: { x64: 35, arm64: 101, decode: sleep },
  clock_nanosleep: { x64: 230, arm64: 115, decode: sleep },
  select: { x64: 23, decode: select },
  pselect6: { x64: 270, arm64: 72, decode: select },
  poll: { x64: 7, decode: poll },
  ppoll: { x64: 271, arm64: 73, decode: ppoll },
  epoll_wait: { x64: 232, decode: epoll },
  epoll_pwait: { x64: 281, arm64: 22, decode: epoll },
  epoll_pwait2: { x64: 441, arm64: 441, decode: epoll2 },
};

const decoders = new Map(Object.values(SYSCALLS).map((call) => [call[process.arch as "x64" | "arm64"], call.decode]));

/** For a directory such as `/proc/PID/task/TID`. `hidden` is a thread that this process has no right to look at. */
export function waitOf(task: string): Wait | "busy" | "hidden" {
  const text = readTraced(`${task}/syscall`, SYSCALL_BYTES);
  if (text === undefined) return readProc(`${task}/stat`) ? "hidden" : "busy";
  // -1 is a thread that is held up outside any call, as by a page fault.
  if (text.startsWith("running") || text.startsWith("-1")) return "busy";
  const [number, ...args] = text.split(" ", 7);
  return decoders.get(Number(number))?.(task, args.map(BigInt)) ?? { fds: [], timed: false };
}
