import { join } from "node:path";
import { beforeEach, vi } from "vitest";
import { capture, compare } from "../../src/capture/index.js";
import { scratch } from "../support/scratch.js";

/** Keeps the tests of the calling file away from the user's own settings. */
export function withOwnStateDir() {
  beforeEach(() => {
    vi.stubEnv("HAWSER_HOME", join(scratch(), "state"));
    vi.stubEnv("HAWSER_CONFIG", "");
    return () => vi.unstubAllEnvs();
  });
}

export async function compareCommands(a, b, scenario = {}) {
  return compare(await capture({ command: a, ...scenario }), await capture({ command: b, ...scenario }));
}

export function failureOf(promise) {
  return promise.then(
    () => Promise.reject(new Error("It was expected to fail.")),
    (error) => error,
  );
}

const DATE = "2020-01-01T00:00:00Z";
const LISTEN = `import socket; s = socket.create_server(("127.0.0.1", 0)); print("listening on port", s.getsockname()[1])`;

/** Programs whose runs differ in pids, ports, paths, timing and chunking, and in nothing else. `needs` lists the programs. */
export const DETERMINISTIC = {
  "seq 1 20000": { needs: [], argv: ["seq", "1", "20000"] },
  "a script that prints its pid, a child's, a port and its directory": {
    needs: ["python3"],
    command: `echo root $$; sh -c 'echo child $$'; python3 -c '${LISTEN}'; pwd; echo ~; echo $$ $PWD > run.$$.log`,
  },
  "git init and a commit": {
    needs: ["git"],
    command:
      "git init -b main && echo one > a && git add a && git -c user.name=T -c user.email=t@example.com commit -m first",
    env: { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE },
  },
  "npm init": {
    needs: ["npm"],
    argv: ["npm", "init"],
    env: { npm_config_update_notifier: "false" },
    steps: [
      { waitFor: "package name:", submit: "demo" },
      { submit: "2.0.0" },
      { submit: "A demo" },
      ...Array(6).fill({ submit: "" }),
      // Newer versions of npm ask one question more.
      { submit: "" },
      { submit: "" },
    ],
  },
  "a vim edit": {
    needs: ["vim"],
    argv: ["vim", "-u", "NONE", "-N", "notes.txt"],
    steps: [{ write: "ihello" }, { keys: ["Escape"] }, { write: "yyp" }, { checkpoint: "edited" }, { submit: ":wq" }],
  },
};

/** Raise it, and keep the cores busy, to look for flakiness. */
export const REPEATS = Number(process.env.CAPTURE_REPEATS ?? 1);

/** What changed, a command before and after, and where a comparison finds it. The fixture has a file `kept`. */
export const CHANGES = [
  ["a character", "echo hello", "echo hallo", { dimension: "terminal", line: 1, column: 2, a: "hello", b: "hallo" }],
  [
    "a character that scrolled away",
    "echo -e 'a\\e[K'; yes | head -500",
    "echo b; yes | head -500",
    { line: 1, a: "a", b: "b" },
  ],
  [
    "a character that was cleared",
    "echo a; printf '\\e[H\\e[2J'",
    "echo; echo a; printf '\\e[H\\e[2J'",
    { line: 1, a: "a", b: "" },
  ],
  ["a character that was drawn over", "printf 'a\\rc'", "printf 'b\\rc'", { where: "output as written", a: "a␍c" }],
  [
    "the alternate screen",
    "printf '\\e[?1049ha\\e[?1049l'",
    "printf '\\e[?1049h\\na\\e[?1049l'",
    { dimension: "terminal" },
  ],
  ["a final newline", "printf a", "echo a", { where: "output", line: 2 }],
  ["where the cursor is left", "printf 'a\\e[D'", "printf a", { where: "last screen" }],
  ["a trailing space", "echo 'a'", "echo 'a '", { column: 2 }],
  ["a colour", "printf '\\e[31mx\\e[m'", "printf '\\e[32mx\\e[m'", { a: "⟨fg #e5534b⟩x", b: "⟨fg #57ab5a⟩x" }],
  ["a byte that is not text", "printf '\\377'", "printf '\\376'", { dimension: "terminal" }],
  ["an exit code", "exit 0", "exit 1", { dimension: "exit", a: "exit code 0", b: "exit code 1" }],
  ["a signal for an exit code", "exit 137", "kill -9 $$", { dimension: "exit", b: "killed by SIGKILL" }],
  ["a file's character", "printf 'a\\nb' > f", "printf 'a\\nc' > f", { dimension: "files", where: "f", line: 2 }],
  ["a binary file's byte", "printf '\\0\\1' > f", "printf '\\0\\2' > f", { dimension: "files", where: "f" }],
  ["a large file's byte", "(yes | head -50000; echo a) > f", "(yes | head -50000; echo b) > f", { where: "f" }],
  ["a file's mode", "touch f", "touch f; chmod +x f", { a: "file created, mode 644", b: "file created, mode 755" }],
  ["a link's target", "ln -s a f", "ln -s b f", { where: "f", a: "a", b: "b" }],
  ["a deleted file", "true", "rm kept", { where: "kept", b: "file deleted" }],
  ["a leftover process", "true", "trap '' HUP; sleep 20 &", { dimension: "processes", b: "sleep 20" }],
  ["a cleared screen", "echo a", "echo a; printf '\\e[H\\e[2J'", { where: "last screen" }],
  ["a fixed port", "echo port: 5432 > f", "echo port: 3306 > f", { where: "f", a: "port: 5432" }],
  [
    "a port from a program's own template",
    "echo port: $((50050 + 1)) > f",
    "echo port: $((50050 + 2)) > f",
    { where: "f", a: "port: 50051" },
  ],
  ["the window's title", "printf '\\e]2;a\\a'", "printf '\\e]2;b\\a\\e[K'", { where: "window title", a: "a", b: "b" }],
  [
    "where a link leads",
    "printf '\\e]8;;file://one/a\\ax\\e]8;;\\a'",
    "printf '\\e]8;;file://two/b\\ax\\e]8;;\\a\\e[K'",
    { where: "links", a: "file:///a", b: "file:///b" },
  ],
  ["a fixed port in the system's range", "echo localhost:50051", "echo localhost:50052", { dimension: "terminal" }],
  ...[
    ["the cursor", "\\e[?25l", "\\e[?25h", "cursor hidden"],
    ["the cursor's shape", "\\e[5 q", "\\e[0 q", "cursor shape changed"],
    ["mouse reporting", "\\e[?1000h", "\\e[?1000l", "mouse reporting"],
    ["key reporting", "\\e[>1u", "\\e[<u", "extended key reporting"],
    ["bracketed paste", "\\e[?2004h", "\\e[?2004l", "bracketed paste"],
    ["line wrap", "\\e[?7l", "\\e[?7h", "line wrap off"],
  ].map(([what, on, off, left]) => [
    `restoring ${what}`,
    `printf '${on}a${off}'`,
    `printf '${on}a'`,
    { a: "restored", b: left },
  ]),
  ["restoring the style", "printf '\\e[1ma\\e[m'", "printf '\\e[1ma'", { dimension: "terminal" }],
  ["restoring echo", "stty -echo; stty echo", "stty -echo", { where: "how the terminal was left", b: "echo off" }],
  ["restoring line input", "true", "stty -icanon", { b: "raw input" }],
];
