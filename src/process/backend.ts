import type { ProcessActivity } from "./activity.js";
import type { ProcessUsage } from "./usage.js";

/** What Hawser needs from an operating system. `linux` and `portable` both implement it. */
export interface Backend {
  readonly name: "linux" | "portable";
  /** What this back end cannot do as well as the tuned one, a sentence each. */
  readonly limitations: readonly string[];
  /** Which of a tree's processes cannot be found on this system at all, if any cannot. */
  blindSpot?(): string | undefined;
  /** Where a look at a tree is costly: takes one look at all of them. Inside the function that it gives, `members` uses that. */
  takeSnapshot?(): Promise<<Result>(read: () => Result) => Result>;
  /** Starts a program. Throws a `LaunchError` if it cannot be run. The listener is never called before this returns. */
  launch(request: LaunchRequest, listener: ChildListener): Child;
  /** The processes that carry a mark, for a tree whose owner is gone. With `leader`, also that one's session. */
  findTree(mark: number, leader?: number): ProcessTree & { leaderReaped(): void };
  /** Makes this process the one that orphans fall to, and reaps them. For the keeper: never call it in a host. */
  adoptOrphans(): void;
  /** For the keeper: makes malloc keep little that is free. The function that it gives returns the rest to the system. */
  tuneAllocator?(): () => void;
  /** For a keeper that a holder has started. Only `linux` has holders. */
  joinHolder?(): Holder;
  /** The TCP ports that listen on this machine, on IPv4 or IPv6. With `port`, the others may be left out. */
  listeners(port?: number): Promise<Listeners>;
  /** The same sockets, each with its process. With `port`, only those on it. */
  ownedListeners(port?: number): Promise<Listener[]>;
  /** Starts to measure a tree's use of the CPU. The function that it gives says what each member is doing by then. */
  watchActivity(tree: ProcessTree): () => Promise<ProcessActivity[]>;
  /** The CPU and memory of every process that may be a job's, in one look. */
  usage(): Promise<ProcessUsage[]>;
}

/** By port, the `socket` of each listener. */
export type Listeners = Map<number, string[]>;

export interface Listener {
  port: number;
  /** As it is bound, such as `0.0.0.0` or `::1`. */
  address: string;
  /** Tells it from an earlier listener on the port, if the back end can. */
  socket: string;
  /** Unknown for a process that this one may not look into. */
  owner?: Owner;
}

export interface Owner {
  pid: number;
  /** Of its program. Unlike a command line, it holds no secret. */
  name: string;
  /** Its own and its ancestors', so it is in the tree of each. */
  marks: number[];
}

export type Environment = Readonly<Record<string, string>>;

/** As `GPG_TTY` of a launch on a terminal, this becomes that terminal's path, which another process can open too. */
export const OWN_TERMINAL = "/dev/tty";

export type Io =
  | { kind: "pipes"; stdin: "null" | "open"; streams: "merged" | "separate" }
  | { kind: "terminal"; cols: number; rows: number };

export interface LaunchRequest {
  /** The program is looked up on the `PATH` of `env`. */
  argv: readonly string[];
  /** The whole environment: nothing is inherited. */
  env: Environment;
  cwd: string;
  umask?: number;
  io: Io;
  /** From `newMark()`. Every process of the tree inherits it, so it can be recorded before the launch. */
  mark: number;
}

/** How a process ended, as the kernel told it. */
export type Exit = { code: number; signal?: undefined } | { signal: string; signalNumber: number };

export type StreamName = "stdout" | "stderr";

export interface ChildListener {
  /** The buffer is reused after the call. Merged streams and terminals report as `stdout`. */
  output(chunk: Buffer, stream: StreamName): void;
  /** Before and after each round of reading. In between, output may be in this process's memory alone. */
  reading?(active: boolean): void;
  /** The first process has ended, and all that was written before then has been delivered, also while paused. */
  exit(exit: Exit): void;
  /** Just before `exit`: how the program left its terminal. It is read only for a listener that asks. */
  terminalLeft?(mode: ReturnType<Child["terminalMode"]>): void;
  /** After `exit`: nothing holds the output open any more, and the child has closed itself. */
  close?(): void;
}

/**
 * - `blocked`: a process waits for the job's input alone, and nothing in the job is busy.
 * - `watching`: the same, but it also waits for sockets or timers, so it may not be a prompt.
 * - `no`: the job is busy, waits for something else, or has input that it can read and has not yet.
 * - `unknown`: this back end, or this process's rights, cannot tell.
 */
export type InputWait = "blocked" | "watching" | "no" | "unknown";

export interface Child {
  readonly pid: number;
  readonly tree: ProcessTree;
  readonly stdinWritable: boolean;
  /** Queues input, in order, and never cuts it. Resolves once the kernel has all of it, or false if the reader went away. */
  write(data: Buffer): Promise<boolean>;
  /** After the queued input: closes a pipe, or types a terminal's end-of-file character. */
  endInput(): void;
  resize(cols: number, rows: number): void;
  /** Never reports a wait that the latest `write` is about to end. */
  inputWait(): InputWait;
  /** How the terminal treats input now. Nothing for pipes, or where it cannot be read. */
  terminalMode(): { echo: boolean; cooked: boolean } | undefined;
  /** Delivers the output that is ready, before it returns. */
  drain(): void;
  /** Stops reading output, so that the program waits for a slow consumer. */
  pause(): void;
  resume(): void;
  /** Releases every descriptor. It ends no process, and `exit` is still reported. */
  close(): void;
  /** As `close`, but what is still running can go on writing, to nowhere. */
  abandon?(): void;
}

export interface ProcessInfo {
  pid: number;
  ppid: number;
  pgid: number;
  sid: number;
  command: string;
}

/** Every live process that descends from one launch, wherever it has moved. Zombies do not count. */
export interface ProcessTree {
  /** Why the latest look for members failed, if it did. There may then be more than it found. */
  readonly unchecked: string | undefined;
  members(): ProcessInfo[];
  /** Only if a look has shown it. */
  isEmpty(): boolean;
  /** Sends one signal to each member. */
  signal(signal: NodeJS.Signals): void;
  /**
   * SIGTERM, and SIGKILL after the grace (2 s). Resolves as soon as all are gone, or with those that would not end.
   * If they were `signalled` already, they get no second SIGTERM, which many take as an order to quit without saving.
   */
  terminate(graceMs?: number, signalled?: boolean): Promise<ProcessInfo[]>;
  /** After the first process's exit: whether a member, such as `tee`, is about to pass on its last output and end. */
  isWindingDown(): boolean;
  /** Resolves once a look shows no member. It does not keep the event loop alive. */
  emptied(): Promise<void>;
}

/** A keeper's link to its holder, which keeps descriptors by name and hands them to the next keeper. */
export interface Holder {
  /** Nothing once it has died. From then on it holds nothing. */
  readonly pid: number | undefined;
  /** The names, with this prefix, of what the last keeper left and nobody has taken yet. */
  inherited(prefix: string): string[];
  /** An inherited descriptor. The holder keeps its copy. */
  take(name: string): number | undefined;
  /** Closes and drops what nobody has taken. */
  dropInherited(): void;
  hold(name: string, fd: number, pid?: number): void;
  drop(name: string): void;
  /** A new file that is in memory alone. */
  memoryFile(): number;
  /** Holds each descriptor of a child, under `name/…`, until it is closed here. False if the back end did not launch it. */
  holdChild(name: string, child: Child): boolean;
  /** The child that an earlier keeper held under this name. `exit` is what that keeper saw of its end. */
  adoptChild(name: string, known: { pid: number; mark: number; exit?: Exit }, listener: ChildListener): Child;
  /** Tells it that this keeper has answered a call, so that its death is no sign of a keeper that cannot work. */
  noteServed(): void;
  /** The program that it is to start from now on. With none, it leaves when this keeper does. */
  setSuccessor(argv: string[]): void;
}

/** The program never started. */
export class LaunchError extends Error {
  override readonly name: string = "LaunchError";
  /** Such as `ENOENT` or `EACCES`. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}
