import { CLI } from "../support/world.js";
import { jobOf, pidOf, start, startWithCode, type Task } from "./tasks.js";

const HAWSER = `${process.execPath} ${CLI}`;
/** Each side has a network of its own, so these ports are free. */
const STACK = [
  "PORT=8201 exec node store.mjs",
  "PORT=8202 STORE_PORT=8201 exec node --watch api.mjs",
  "PORT=8203 API_PORT=8202 exec node web.mjs",
];
/** The pause stands for the model's next turn. */
const EDIT = "echo 'checkout();' >> api.mjs; sleep 3";
const BUILDS = ["0.02", "0.03", "0.04"].map((pause) => `sh build.sh ${pause}`);

/** Desktop Commander's pids of the stack, for the tasks that follow its start. */
const stackPids: number[] = [];
/** Hawser's jobs for the task that waits for them. */
const buildJobs: unknown[] = [];
const buildPids: number[] = [];

/** They run in this order, on one stack. */
export const SERVICE_TASKS: Task[] = [
  {
    name: "start a stack of three",
    facts: ["store", "api", "web"].map((name) => RegExp(`${name}(:| is) ready on port \\d+`)),
    hawser: (call) => call("exec", { command: `${HAWSER} up` }),
    async desktopCommander(call) {
      for (const command of STACK) stackPids.push(pidOf(await start(call, command, 2000)));
    },
  },
  {
    name: "edit a file, and learn what that broke",
    facts: [/ReferenceError: checkout is not defined/],
    hawser: (call) => call("exec", { command: EDIT }),
    async desktopCommander(call) {
      await startWithCode(call, EDIT);
      // It guesses at once which of the three to read.
      await call("read_process_output", { pid: stackPids[1] });
    },
  },
  {
    name: "restart a server",
    facts: [/web is ready on port \d+/],
    hawser: (call) => call("process", { action: "restart", jobId: "web" }),
    async desktopCommander(call) {
      await call("force_terminate", { pid: stackPids[2] });
      stackPids[2] = pidOf(await start(call, STACK[2] as string, 2000));
    },
    after: {
      hawser: (call) => call("exec", { command: `${HAWSER} down` }),
      desktopCommander: (call) => Promise.all(stackPids.map((pid) => call("force_terminate", { pid }))),
    },
  },
  {
    name: "wait for three jobs",
    facts: [/(app-5f3a9c.*){3}/s, /(code 0.*){3}/s],
    before: {
      async hawser(call) {
        for (const command of BUILDS) buildJobs.push(jobOf(await call("exec", { command, background: true })));
      },
      async desktopCommander(call) {
        for (const command of BUILDS) buildPids.push(pidOf(await start(call, command, 1)));
      },
    },
    hawser: (call) => call("process", { action: "poll", jobIds: buildJobs }),
    async desktopCommander(call) {
      await start(call, buildPids.map((pid) => `tail --pid=${pid} -f /dev/null`).join("; "));
      for (const pid of buildPids) await call("read_process_output", { pid });
    },
  },
];
