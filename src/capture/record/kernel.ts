// Hints that make a capture independent of the luck of sampling. Without /proc each does less, and none fails.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const HAS_PROC = process.platform === "linux";
const HIGHEST_PID_ELSEWHERE = 99_999;

function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return HAS_PROC ? read() : undefined;
  } catch {
    return undefined;
  }
}

export function readOrNothing(path: string): string {
  return unlessGone(() => readFileSync(path, "latin1")) ?? "";
}

function readProc(path: string): string {
  return readOrNothing(`/proc/${path}`);
}

/** The pid that was given out last. Where the kernel does not say, starting a process shows it. */
export function latestPid(): number {
  return Number(readProc("sys/kernel/ns_last_pid")) || spawnSync("/bin/sh", ["-c", ":"], { stdio: "ignore" }).pid;
}

/** Pids are given out in order, so a process too short-lived for any sample still had one of these. */
export function pidsBetween(first: number, last: number): [number, number][] {
  if (first <= last) return [[first, last]];
  const highest = Number(readProc("sys/kernel/pid_max")) || HIGHEST_PID_ELSEWHERE;
  // After a wrap-around, Linux starts again at 300 and macOS at 100.
  return [
    [first, highest],
    [HAS_PROC ? 300 : 100, last],
  ];
}

/** The ports from which the system picks one for a program that asks for any. */
export function ephemeralPorts(): [first: number, last: number] {
  const [first = 49_152, last = 65_535] = readProc("sys/net/ipv4/ip_local_port_range").match(/\d+/g)?.map(Number) ?? [];
  return [first, last];
}

/** A process's pid in the namespace just below this one. */
export function pidInSandbox(pid: number): number | undefined {
  return Number(/^NSpid:\t\d+\t(\d+)/m.exec(readProc(`${pid}/status`))?.[1]) || undefined;
}

/** Whether it is running or about to, rather than waiting for something. */
export function isRunnable(pid: number): boolean {
  return /\) [RD] [^)]*$/.test(readProc(`${pid}/stat`));
}

/** The local TCP and UDP ports that these processes hold, apart from sockets that `seen` has already. */
export function newPortsOf(pids: readonly number[], seen: Set<string>): number[] {
  const ports: number[] = [];
  for (const pid of pids) {
    const links = unlessGone(() =>
      readdirSync(`/proc/${pid}/fd`).map((fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`))),
    );
    const inodes = new Set(
      links?.flatMap((link) => (link?.startsWith("socket:") && !seen.has(link) ? link.slice(8, -1) : [])),
    );
    if (inodes.size === 0) continue;
    // A socket that is in no table may only be unbound as yet, so it is looked for again.
    for (const table of ["tcp", "tcp6", "udp", "udp6", "unix"]) {
      for (const row of readProc(`${pid}/net/${table}`).split("\n")) {
        const fields = row.trim().split(/\s+/);
        const inode = fields[table === "unix" ? 6 : 9] ?? "";
        if (!inodes.has(inode)) continue;
        seen.add(`socket:[${inode}]`);
        if (table !== "unix") ports.push(Number.parseInt(fields[1]?.split(":")[1] ?? "", 16));
      }
    }
  }
  return ports;
}
