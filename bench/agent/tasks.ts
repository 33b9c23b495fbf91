import type { Answer } from "../support/mcp.js";

export type CallTool = (tool: string, input: Record<string, unknown>) => Promise<Answer>;

/**
 * Each script is the shortest that its tool allows, for an agent that knows the tool well and guesses every wait right.
 * Both run the same command, and neither filters its output, since the agent cannot know what it will need.
 */
export interface Task extends Scripts {
  name: string;
  /** What the answers must hold between them. */
  facts: RegExp[];
  /** Calls that are no part of the task, and are not counted. */
  before?: Scripts;
  after?: Scripts;
}

interface Scripts {
  hawser(call: CallTool): Promise<unknown>;
  desktopCommander(call: CallTool): Promise<unknown>;
}

export const jobOf = ({ structured }: Answer): unknown => structured?.jobId;
export const pidOf = ({ text }: Answer): number => Number(/PID (\d+)/.exec(text)?.[1]);
const numberOfService = ({ text }: Answer): string | undefined => /(\d)\) service/.exec(text)?.[1];
export const start = (call: CallTool, command: string, timeout_ms = 30_000): Promise<Answer> =>
  call("start_process", { command, timeout_ms });

/**
 * Desktop Commander's first answer has no exit code, so printing it saves a second call.
 * The pause is there because it loses the output of a process whose exit it sees first.
 */
export const startWithCode = (call: CallTool, command: string): Promise<Answer> =>
  start(call, `${command}; echo "code $?"; sleep 0.3`);

const TESTS = "node --test --test-reporter=tap prices.test.mjs";
const HEALTH = "curl -sS http://127.0.0.1:8123/";
const STATEMENTS = ["import math; n = math.factorial(20)", "n % 1000003"];

export const TASKS: Task[] = [
  {
    name: "a noisy install",
    facts: [/3 vulnerabilities/, /code 0/],
    hawser: (call) => call("exec", { command: "node install.mjs" }),
    desktopCommander: (call) => startWithCode(call, "node install.mjs"),
  },
  {
    name: "a test run that fails in its middle",
    facts: [/not ok \d+ - prices basket 170/, /1699 !== 1700/, /code 1/],
    async hawser(call) {
      const jobId = jobOf(await call("exec", { command: TESTS }));
      await call("process", { action: "search", jobId, pattern: "not ok|!==" });
    },
    desktopCommander: (call) => startWithCode(call, TESTS),
  },
  {
    name: "a 20 s build",
    facts: [/app-5f3a9c/, /code 0/],
    hawser: (call) => call("exec", { command: "sh build.sh 0.5" }),
    desktopCommander: (call) => startWithCode(call, "sh build.sh 0.5"),
  },
  {
    name: "a dev server: start, query, stop",
    facts: [/Listening/, /revision 81/, /exited|termination/],
    async hawser(call) {
      const jobId = jobOf(
        await call("exec", { command: "node server.mjs", background: true, untilOutput: "Listening" }),
      );
      await call("exec", { command: HEALTH });
      await call("process", { action: "kill", jobId });
    },
    async desktopCommander(call) {
      const pid = pidOf(await start(call, "exec node server.mjs", 3000));
      await startWithCode(call, HEALTH);
      await call("force_terminate", { pid });
    },
  },
  {
    name: "a Python REPL",
    facts: [RegExp(String(2432902008176640000n % 1000003n))],
    async hawser(call) {
      const jobId = jobOf(await call("exec", { command: "python3 -q", pty: true }));
      for (const data of STATEMENTS) await call("process", { action: "submit", jobId, data });
    },
    async desktopCommander(call) {
      const pid = pidOf(await start(call, "python3 -qi"));
      for (const input of STATEMENTS) await call("interact_with_process", { pid, input });
    },
  },
  {
    name: "a wizard that needs a terminal",
    facts: [/Created shop as a service/],
    async hawser(call) {
      const jobId = jobOf(await call("exec", { command: "python3 wizard.py", pty: true }));
      const answer = (data?: string): Promise<Answer> => call("process", { action: "submit", jobId, data });
      await answer(numberOfService(await answer("shop")));
      await answer("y");
    },
    async desktopCommander(call) {
      // It has no terminals and does not know these prompts, so it takes `script` and a timeout for each.
      const pid = pidOf(await start(call, "script -qec 'python3 wizard.py' /dev/null", 3000));
      const answer = (input?: string): Promise<Answer> =>
        call("interact_with_process", { pid, input, timeout_ms: 2000 });
      await answer(numberOfService(await answer("shop")));
      // What a program prints as it exits is missing from the answer to the input, and takes one more call.
      if (!(await answer("y")).text.includes("Created")) await call("read_process_output", { pid });
    },
  },
  {
    name: "other work during a build",
    facts: [/4\.17\.2/, /app-5f3a9c/, /code 0/],
    async hawser(call) {
      const jobId = jobOf(await call("exec", { command: "sh build.sh 0.05", background: true }));
      await call("exec", { command: "cat VERSION" });
      await call("process", { action: "poll", jobId });
    },
    async desktopCommander(call) {
      const pid = pidOf(await start(call, "sh build.sh 0.05", 1));
      await startWithCode(call, "cat VERSION");
      // Its read returns at every new line, so waiting in a second process takes fewer calls.
      await start(call, `tail --pid=${pid} -f /dev/null`);
      await call("read_process_output", { pid });
    },
  },
  {
    name: "a command that hangs",
    facts: [/lock on ledger/, /timed out|timeout|code 124/i],
    hawser: (call) => call("exec", { command: "sh migrate.sh", timeoutSec: 1 }),
    desktopCommander: (call) => startWithCode(call, "timeout 1 sh migrate.sh"),
  },
];
