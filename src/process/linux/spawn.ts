import { constants, readdirSync } from "node:fs";
import { errnoOf } from "../../protocol/errors.js";
import type { LaunchRequest } from "../backend.js";
import { environOf, programOf } from "../launch-checks.js";
import { libc, systemError } from "./libc.js";
import { withMark } from "./marks.js";

/** What becomes the child's 0, 1 and 2: a descriptor, or a path that it opens once it leads its session. */
export type Stdio = readonly (number | string)[];

const POSIX_SPAWN_SETSIGDEF = 0x04;
const POSIX_SPAWN_SETSIGMASK = 0x08;
const POSIX_SPAWN_SETSID = 0x80;
const F_GETFD = 1;

// Both are opaque, and these sizes are well above those of glibc and musl.
const attributes = Buffer.alloc(1024);
const actions = Buffer.alloc(256);
const spawned = new Int32Array(1);

libc.initAttributes(attributes);
libc.setDefaultSignals(attributes, Buffer.alloc(128, 0xff));
libc.setFlags(attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

/** Starts the program as the leader of a new session, and returns its pid. */
export function spawn(request: LaunchRequest, stdio: Stdio): number {
  const program = programOf(request);
  try {
    return spawnFile(program, request, stdio);
  } catch (error) {
    if (errnoOf(error) !== "ENOEXEC") throw error;
    // An executable with no #! line is a shell script.
    return spawnFile("/bin/sh", { ...request, argv: ["sh", "--", program, ...request.argv.slice(1)] }, stdio);
  }
}

function spawnFile(file: string, request: LaunchRequest, stdio: Stdio): number {
  const argv = [...request.argv, null];
  const environ = [...environOf(request), null];
  libc.initActions(actions);
  const ownUmask = request.umask === undefined ? undefined : libc.umask(request.umask);
  try {
    stdio.forEach((source, fd) => {
      if (typeof source === "string") succeed(libc.addOpen(actions, fd, source, constants.O_RDWR, 0));
      else succeed(libc.addDup2(actions, source, fd));
    });
    succeed(libc.addChdir(actions, request.cwd));
    closeOthers();
    succeed(withMark(request.mark, () => libc.spawn(spawned, file, actions, attributes, argv, environ)));
    return spawned[0] as number;
  } finally {
    if (ownUmask !== undefined) libc.umask(ownUmask);
    libc.destroyActions(actions);
  }
}

/** The host may have descriptors that are not closed on exec. */
function closeOthers(): void {
  if (libc.addCloseFrom) {
    succeed(libc.addCloseFrom(actions, 3));
    return;
  }
  for (const fd of readdirSync("/proc/self/fd").map(Number)) {
    if (fd > 2 && libc.fcntl(fd, F_GETFD, 0) === 0) succeed(libc.addClose(actions, fd));
  }
}

function succeed(errno: number): void {
  if (errno !== 0) throw systemError("posix_spawn", errno);
}
