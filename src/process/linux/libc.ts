import { constants } from "node:os";
import koffi from "koffi";

const library = koffi.load(null);

type Native<Arguments extends unknown[]> = (...args: Arguments) => number;
type Strings = (string | null)[];

export function optional<Arguments extends unknown[]>(prototype: string): Native<Arguments> | undefined {
  try {
    return library.func(prototype);
  } catch {
    return undefined;
  }
}

export function bind<Arguments extends unknown[]>(prototype: string): Native<Arguments> {
  return library.func(prototype);
}

// Variadic functions are bound with fixed arguments, which Linux passes in the same registers on x64 and arm64.
export const libc = {
  read: bind<[number, Buffer, number]>("long read(int, void *, size_t)"),
  pread: bind<[number, Buffer, number, number | bigint]>("long pread(int, void *, size_t, int64_t)"),
  write: bind<[number, Buffer, number]>("long write(int, const void *, size_t)"),
  open: bind<[string, number]>("int open(const char *, int)"),
  close: bind<[number]>("int close(int)"),
  splice: bind<[number, null, number, null, number, number]>("long splice(int, void *, int, void *, size_t, int)"),
  memfd: bind<[string, number]>("int memfd_create(const char *, int)"),
  pipe2: bind<[Int32Array, number]>("int pipe2(void *, int)"),
  fcntl: bind<[number, number, number]>("int fcntl(int, int, long)"),
  ioctl: bind<[number, number, ArrayBufferView]>("int ioctl(int, unsigned long, void *)"),
  poll: bind<[Int32Array, number, number]>("int poll(void *, unsigned long, int)"),
  socket: bind<[number, number, number]>("int socket(int, int, int)"),
  umask: bind<[number]>("int umask(int)"),
  getpgid: bind<[number]>("int getpgid(int)"),
  getsid: bind<[number]>("int getsid(int)"),
  prctl: bind<[number, number]>("int prctl(int, unsigned long)"),
  prlimit: bind<[number, number, BigUint64Array | null, BigUint64Array | null]>(
    "int prlimit(int, int, void *, void *)",
  ),
  waitpid: bind<[number, Int32Array | null, number]>("int waitpid(int, void *, int)"),
  waitid: bind<[number, number, Int32Array, number]>("int waitid(int, int, void *, int)"),
  syscall: bind<[number, number, number, number, number]>("long syscall(long, long, long, long, long)"),
  spawn: bind<[Int32Array, string, Buffer, Buffer, Strings, Strings]>(
    "int posix_spawn(void *, const char *, void *, void *, const char **, const char **)",
  ),
  initAttributes: bind<[Buffer]>("int posix_spawnattr_init(void *)"),
  setFlags: bind<[Buffer, number]>("int posix_spawnattr_setflags(void *, short)"),
  setDefaultSignals: bind<[Buffer, Buffer]>("int posix_spawnattr_setsigdefault(void *, void *)"),
  initActions: bind<[Buffer]>("int posix_spawn_file_actions_init(void *)"),
  destroyActions: bind<[Buffer]>("int posix_spawn_file_actions_destroy(void *)"),
  addOpen: bind<[Buffer, number, string, number, number]>(
    "int posix_spawn_file_actions_addopen(void *, int, const char *, int, int)",
  ),
  addDup2: bind<[Buffer, number, number]>("int posix_spawn_file_actions_adddup2(void *, int, int)"),
  addClose: bind<[Buffer, number]>("int posix_spawn_file_actions_addclose(void *, int)"),
  addChdir: bind<[Buffer, string]>("int posix_spawn_file_actions_addchdir_np(void *, const char *)"),
  /** From glibc 2.34 on. */
  addCloseFrom: optional<[Buffer, number]>("int posix_spawn_file_actions_addclosefrom_np(void *, int)"),
};

export const O_CLOEXEC = 0o2000000;
export const WNOHANG = 1;

const SYS_PIDFD_SEND_SIGNAL = 424;
const SYS_PIDFD_OPEN = 434;
const POLLIN = 1;
const MFD_CLOEXEC = 1;

export function memoryFile(): number {
  return checked("memfd_create", libc.memfd("hawser", MFD_CLOEXEC));
}

export function pidfdOpen(pid: number): number {
  return libc.syscall(SYS_PIDFD_OPEN, pid, 0, 0, 0);
}

export function pidfdSignal(pidfd: number, signal: number): number {
  return libc.syscall(SYS_PIDFD_SEND_SIGNAL, pidfd, signal, 0, 0);
}

/** What `poll` says of a descriptor now. */
export function pollNow(fd: number): { readable: boolean; broken: boolean } {
  const entry = Int32Array.of(fd, POLLIN);
  libc.poll(entry, 1, 0);
  const events = (entry[1] ?? 0) >>> 16;
  return { readable: (events & POLLIN) !== 0, broken: (events & ~POLLIN) !== 0 };
}

/** Whether this is why the latest call failed. */
export function failedWith(code: keyof typeof constants.errno): boolean {
  return koffi.errno() === constants.errno[code];
}

export function systemError(call: string, errno: number = koffi.errno()): Error {
  const code = Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] ?? `errno ${errno}`;
  return Object.assign(new Error(`${call} failed with ${code}`), { code });
}

export function checked(call: string, result: number): number {
  if (result < 0) throw systemError(call);
  return result;
}
