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
