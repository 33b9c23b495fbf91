// The heaviest things that one caller can ask of a keeper within the limits.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { connect, type Hawser } from "../../dist/index.js";
import { buildLog, type Kind, LAST_LINE, MB, unusualKinds, writeInput } from "./inputs.js";
import { outputOf } from "./programs.js";
import { CLI, SCOPE } from "./world.js";

const MIB = 2 ** 20;
const LARGEST = { cols: 1000, rows: 1000 };

export interface Place {
  hawser: Hawser;
  dir: string;
  stateDir: string;
}

/** Prepares, and gives the work, which can be repeated. */
export type HeavyWork = (place: Place) => Promise<() => Promise<unknown>>;

const secrets = unusualKinds["text dense with secrets"] as Kind;
const progressBars = unusualKinds["progress bars"] as Kind;
const cell = (n: number): string => `\x1b[38;5;${n % 256}m${String.fromCharCode(33 + (n % 90))}`;

const terminalFloods: Record<string, Kind> = {
  "a build log": buildLog,
  "full-screen redraws": (n) => `\x1b[${1 + (n % 40)};1H\x1b[K${cell(n).repeat(20)}${n % 40 === 0 ? "\x1b[2J" : ""}`,
  "a progress line with a hyperlink": (n) => `\r\x1b]8;;https://ci.example/${n}\x1b\\step ${n}\x1b]8;;\x1b\\`,
  "unread cursor queries": () => "\x1b[6n",
  "combining marks": (n) => (n === 0 ? "\x1b[He" : "\u0301"),
  "unfinished titles": (n) => (n === 0 ? "\x1b]0;" : "title "),
  "pushed titles": (n) => `\x1b]0;${`title ${n} `.repeat(1000)}\x07\x1b[22t`,
  "screen clears": () => "\x1b[2J",
};

const fileOf = ({ dir }: Place, kind: Kind, bytes: number): string =>
  writeInput(mkdtempSync(join(dir, "input-")), kind, bytes);

function flood(kind: Kind, bytes: number, pty: boolean): HeavyWork {
  return async (place) => {
    const command = `${pty ? "stty -echo; " : ""}cat ${fileOf(place, kind, bytes)}`;
    return async () => {
      const job = place.hawser.job((await place.hawser.exec({ command, pty, background: true })).jobId);
      assert.equal((await job.poll({ waitMs: 200_000 })).exitCode, 0);
      await job.remove();
    };
  };
}

type Job = ReturnType<Hawser["job"]>;

/** Work on a job that has printed a file. */
function onOutput(
  kind: Kind,
  bytes: number,
  params: object,
  work: (job: Job, place: Place) => Promise<unknown>,
): HeavyWork {
  return async (place) => {
    const { jobId } = await place.hawser.exec({ command: `cat ${fileOf(place, kind, bytes)}`, ...params });
    return () => work(place.hawser.job(jobId), place);
  };
}

/** A repeated key starts the output over. */
function rereading(kind: Kind, bytes: number, params: object): HeavyWork {
  return async (place) => {
    const launch = { command: `cat ${fileOf(place, kind, bytes)}`, key: "reread" };
    await place.hawser.exec(launch);
    return () => place.hawser.exec({ ...launch, ...params });
  };
}

function calling(params: Parameters<Hawser["exec"]>[0]): HeavyWork {
  return async ({ hawser }) =>
    async () =>
      assert.equal((await hawser.exec(params)).exitCode, 0);
}

const textOf = (kind: Kind, length: number): string =>
  Array.from({ length: length / 16 }, (_, n) => kind(n))
    .join("")
    .slice(0, length);

const ON_LARGEST = { pty: true, ...LARGEST };
const picture = async (job: Job): Promise<void> => assert((await job.screen({ image: true })).image);

export const heavyWork: Record<string, HeavyWork> = {
  "a flood of build log": flood(buildLog, 100 * MB, false),
  "a flood of text dense with secrets": flood(secrets, 20 * MB, false),
  ...Object.fromEntries(
    Object.entries(terminalFloods).map(([name, kind]) => [
      `a terminal flood of ${name}`,
      flood(kind, name === "screen clears" ? MB : 10 * MB, true),
    ]),
  ),
  "a picture": onOutput(cell, 60_000, { pty: true }, picture),
  "a picture of 300 by 100": onOutput(cell, MB, { pty: true, cols: 300, rows: 100 }, picture),
  "a screen of 1,000 by 1,000": onOutput(cell, 12 * MB, ON_LARGEST, (job) => job.screen()),
  "a search of 200 MB": onOutput(buildLog, 200 * MB, {}, (job) => job.search({ pattern: "\\d{9}x" })),
  "a search of progress bars": onOutput(progressBars, 20 * MB, {}, (job) => job.search({ pattern: "\\d{9}x" })),
  "a digest of 200 MB": rereading(buildLog, 200 * MB, { view: "digest" }),
  "a wait for text in 200 MB": rereading(buildLog, 200 * MB, { untilOutput: `^${LAST_LINE}` }),
  "a wait for text among progress bars": rereading(progressBars, 10 * MB, { untilOutput: `^${LAST_LINE}` }),
  "the replay of a stored screen": onOutput(
    terminalFloods["full-screen redraws"] as Kind,
    5 * MB,
    { pty: true },
    async (job, { hawser }) => {
      // These push the job out of the keeper's memory.
      for (let count = 0; count < 20; count++) await hawser.exec({ command: "true" });
      await job.screen();
    },
  ),
  "a search with a large pattern": onOutput(progressBars, MB, {}, (job) =>
    job.search({ pattern: "(?:.{1,30} ){20}\\d{9}" }),
  ),
  "the end of 20 MB of progress bars": onOutput(progressBars, 20 * MB, {}, (job) => job.log()),
  "`log --follow` of a flood": async (place) => {
    const command = `cat ${fileOf(place, unusualKinds["a coloured log"] as Kind, 50 * MB)}`;
    return async () => {
      const { jobId } = await place.hawser.exec({ command, background: true });
      const env = { ...process.env, HAWSER_HOME: place.stateDir, HAWSER_SCOPE: SCOPE };
      await outputOf(["sh", "-c", '"$0" "$1" log --follow "$2" >/dev/null 2>&1', process.execPath, CLI, jobId], {
        env,
      });
      await place.hawser.job(jobId).remove();
    };
  },
  "a poll of a full screen of 1,000 by 1,000": async (place) => {
    const command = `printf '\\033[?1049h'; cat ${fileOf(place, cell, 12 * MB)}; exec cat`;
    const { jobId } = await place.hawser.exec({ command, ...ON_LARGEST, waitMs: 200_000 });
    return () => place.hawser.job(jobId).poll({ waitMs: 0 });
  },
  "a paste of 16 MiB": async ({ hawser }) => {
    const { jobId } = await hawser.exec({ command: "stty -echo; exec cat >/dev/null", pty: true });
    const data = `${"x".repeat(63)}\n`.repeat(MIB / 4);
    return () => hawser.job(jobId).paste({ data, waitMs: 200_000 });
  },
  "a kill of 500 processes":
    async ({ hawser }) =>
    async () => {
      const command = "for n in {1..500}; do sleep 600 & done; echo up; wait";
      await hawser.job((await hawser.exec({ command, untilOutput: "up", waitMs: 200_000 })).jobId).kill();
    },
  "an input of 16 MiB": (place) => calling({ command: "wc -c", stdin: "x".repeat(16 * MIB) })(place),
  "a command of 1 MiB, dense with secrets": (place) =>
    calling({ command: `: <<'END'\n${textOf(secrets, MIB - 20)}\nEND` })(place),
  "a policy's check of a long script": async ({ stateDir, dir }) => {
    const hawser = await connect({ stateDir, scope: "guarded", root: dir, policy: { allow: ["echo"] } });
    const command = `{ ${"echo one 'two' \"three\"\n".repeat(2800)}}`;
    return async () => assert.equal((await hawser.exec({ command })).exitCode, 0);
  },
  "the marker guard": onOutput(secrets, 20 * MB, {}, (_, { hawser }) =>
    hawser.exec({ command: "echo novel [REDACTED:env]" }),
  ),
};
