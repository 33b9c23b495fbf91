// What a process passes on to its children beside its directory, environment and umask. A job is to have its
// caller's, and never more rights than those.
import { accessSync, constants, readFileSync, readlinkSync, statSync } from "node:fs";
import { getPriority, userInfo } from "node:os";

/** Each is a text to compare. They are empty where `/proc` is missing, as on macOS, or hidden. */
export interface Attributes {
  groups: number[];
  /** The `Cap…` lines of `/proc/self/status`. */
  capabilities: string;
  /** The root directory, and the label of a security module that confines the process. */
  jail: string;
  /** `/proc/self/limits`. */
  limits: string;
  nice: number;
  /** Such as `0-3,8`. */
  cpus: string;
}

const NAMESPACES = ["mnt", "net", "pid", "user", "ipc", "uts"];

/** Equal for two processes that have the same namespaces, `no_new_privs` and seccomp filters. */
export function confinement(): string {
  if (process.platform === "darwin") return triedConfinement();
  try {
    const limits = readFileSync("/proc/self/status", "utf8").match(/^(NoNewPrivs|Seccomp\w*):.*/gm) ?? [];
    return [...NAMESPACES.map((name) => readlinkSync(`/proc/self/ns/${name}`)), ...limits].join(" ");
  } catch {
    // Only Linux has these, and there a sandbox may hide them, which itself sets its processes apart.
    return "unseen";
  }
}

/** macOS shows nothing of a sandbox, so it is told by what it denies. Two that deny the same of these pass for equal. */
function triedConfinement(): string {
  const trials: Record<string, () => void> = {
    home: () => accessSync(userInfo().homedir, constants.W_OK),
    library: () => accessSync(`${userInfo().homedir}/Library`, constants.R_OK),
    tmp: () => accessSync("/private/tmp", constants.W_OK),
    ps: () => accessSync("/bin/ps", constants.X_OK),
  };
  const denied = Object.entries(trials).flatMap(([name, trial]) => {
    try {
      trial();
      return [];
    } catch {
      return [name];
    }
  });
  return `Denied: ${denied.length} ${denied.join()}`;
}

let jail: string | undefined;

export function ownAttributes(): Attributes {
  const status = readOwn("status");
  jail ??= jailOf();
  return {
    groups: ownGroups(),
    capabilities: status.match(/^Cap\w+:.*/gm)?.join(" ") ?? "",
    jail,
    limits: readOwn("limits"),
    nice: getPriority(),
    cpus: /^Cpus_allowed_list:\s*(.*)/m.exec(status)?.[1] ?? "",
  };
}

/** Node counts the effective group among them, and Bun does not. */
function ownGroups(): number[] {
  return [...new Set([...(process.getgroups?.() ?? []), process.getegid?.() ?? 0])].sort((a, b) => a - b);
}

function jailOf(): string {
  const { dev, ino } = statSync("/");
  const label = readOwn("attr/current");
  return `${dev}:${ino} ${label.includes("unconfined") ? "" : label}`;
}

function readOwn(name: string): string {
  try {
    return process.platform === "linux" ? readFileSync(`/proc/self/${name}`, "utf8") : "";
  } catch {
    return "";
  }
}
