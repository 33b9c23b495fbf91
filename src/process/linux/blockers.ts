// What a process that is not running waits for, from its threads' system calls and the kernel's tables.
import { readFileSync } from "node:fs";
import { type Activity, IDLE, ON_DISK, SLEEPING, STOPPED } from "../activity.js";
import { fileAt, isStopped, linkOf, tasksOf, unlessGone } from "./input-wait.js";
import { addressInTable } from "./ports.js";
import { idsIn, readProc, type Stat, statOf } from "./proc.js";
import { waitOf } from "./syscalls.js";

const TCP_STATES: Record<string, Socket["state"]> = { "01": "connected", "02": "connecting", "0A": "listening" };
const TCP_ROW = /^ *\d+: \w+:(\w+) (\w+):(\w+) (\w+)(?: +\S+){5} +(\d+)/gm;
const MAX_DESCRIPTORS = 1024;

interface Socket {
  state: "connected" | "connecting" | "listening" | undefined;
  port: number;
  peer(): string;
}

/** Each table is read at most once, and only if some process needs it. */
export class KernelTables {
  #locks: string | undefined;
  #sockets: Map<string, Socket> | undefined;

  get locks(): string {
    this.#locks ??= readTable("/proc/locks");
    return this.#locks;
  }

  /** By the target of a descriptor's link. */
  socket(link: string): Socket | undefined {
    if (!link.startsWith("socket:")) return undefined;
    this.#sockets ??= new Map(
      Array.from(
        (readTable("/proc/net/tcp") + readTable("/proc/net/tcp6")).matchAll(TCP_ROW),
        ([, port, address = "", peerPort, state = "", inode]) => [
          `socket:[${inode}]`,
          {
            state: TCP_STATES[state],
            port: Number(`0x${port}`),
            peer: () => `${hostOf(address)}:${Number(`0x${peerPort}`)}`,
          },
        ],
      ),
    );
    return this.#sockets.get(link);
  }
}

export function blockerOf(member: Stat, tables: KernelTables): Activity | undefined {
  const { pid, state } = member;
  if (state === "R") return undefined;
  if (isStopped(member)) return STOPPED;
  const links = new Map(
    idsIn(`/proc/${pid}/fd`)
      .slice(0, MAX_DESCRIPTORS)
      .map((fd) => [fd, linkOf(pid, fd)]),
  );
  const lock = awaitedLock(pid, links, tables.locks);
  if (lock) return lock;
  const socketsAt = (fds: Iterable<number>): Socket[] =>
    [...fds].flatMap((fd) => tables.socket(links.get(fd) ?? "") ?? []);
  const sockets = socketsAt(links.keys());
  const connecting = sockets.find((socket) => socket.state === "connecting");
  if (connecting) return { kind: "connecting", text: `connecting to ${connecting.peer()}` };

  const channel = readProc(`/proc/${pid}/wchan`) ?? "";
  // A parent whose child has not yet called exec is in the same state.
  if (state === "D") return /clone|vfork/.test(channel) ? IDLE : ON_DISK;
  if (/wait_for_partner|fifo_open/.test(channel))
    return { kind: "fifo", text: "waiting for the other end of a named pipe" };

  const port = sockets.find((socket) => socket.state === "listening")?.port;
  const watches = [...links].some(
    ([fd, link]) => link.includes("inotify") && readProc(`/proc/${pid}/fdinfo/${fd}`)?.includes("inotify wd:"),
  );
  const duties = [watches && "watching files", port && `listening on port ${port}`].filter(Boolean);
  if (duties.length > 0) return { kind: "serving", text: `idle, ${duties.join(", ")}` };

  const waits = tasksOf(member)
    .map(waitOf)
    .filter((wait) => typeof wait === "object");
  const read = socketsAt(waits.flatMap(({ fds }) => fds)).find((socket) => socket.state === "connected");
  if (read) return { kind: "peer", text: `waiting for data from ${read.peer()}` };
  if (channel.includes("pipe_write")) return { kind: "writing", text: "waiting to write to a full pipe" };
  return waits.some(({ timed }) => timed) ? SLEEPING : IDLE;
}

/** In `/proc/locks`, a waiter has an arrow, and the number of the lock that it waits for. */
function awaitedLock(pid: number, links: Map<number, string>, locks: string): Activity | undefined {
  const [, number, inode] = new RegExp(`^(\\d+): +->(?: +\\S+){3} +${pid} \\w+:\\w+:(\\d+) `, "m").exec(locks) ?? [];
  if (number === undefined) return undefined;
  const [, path = "a file"] = [...links].find(([fd]) => fileAt(pid, fd)?.ino === Number(inode)) ?? [];
  // The process that took a lock may have left it to its children.
  const holder = statOf(Number(new RegExp(`^${number}: +\\w+(?: +\\S+){2} +(\\d+) `, "m").exec(locks)?.[1]));
  const held = holder ? `, held by pid ${holder.pid} (${holder.name})` : "";
  return { kind: "lock", text: `waiting for a lock on ${path}${held}` };
}

function hostOf(hex: string): string {
  const address = addressInTable(hex);
  return address.includes(":") ? `[${address}]` : address;
}

function readTable(path: string): string {
  return unlessGone(() => readFileSync(path, "latin1")) ?? "";
}
