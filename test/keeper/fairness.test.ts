import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MIB } from "../../src/protocol/limits.js";
import { connected, world } from "../support/hawser.js";
import { startKeeperWith } from "./support.js";

const LONG = { waitMs: 100_000 };
const BAR = "\r\x1b[K\x1b[32m####    \x1b[0m 50%";
const CELLS = "\x1b[31ma\x1b[32mb";

/** Writes a file that repeats the text, and gives the command that prints it. */
function printing({ dir }, text, bytes, first = "") {
  writeFileSync(join(dir, "input"), first + text.repeat(bytes / Buffer.byteLength(text)));
  return "cat input";
}

async function printed(place, text, bytes, params = {}) {
  const { jobId } = await place.hawser.exec({ command: printing(place, text, bytes), ...params });
  return place.hawser.job(jobId);
}

/** Makes a call and then two short ones in a row, and says which were answered first. */
async function firstAnswered({ hawser }, heavy) {
  const long = heavy().then(() => "the heavy call");
  const short = hawser.list().then(() => hawser.list().then(() => "the short calls"));
  const first = await Promise.race([long, short]);
  await Promise.all([long, short]);
  return first;
}

describe("short calls are answered in the middle of", () => {
  test("a search", async () => {
    const place = await connected();
    const job = await printed(place, `${BAR}\n`, 4 * MIB);
    expect(await firstAnswered(place, () => job.search({ pattern: "\\d{3}" }))).toBe("the short calls");
  });

  test("a wait for text in a stored log", async () => {
    const place = await connected();
    const launch = { command: printing(place, BAR, 4 * MIB), key: "one" };
    await place.hawser.exec(launch);
    const again = () => place.hawser.exec({ ...launch, untilOutput: "\\d{3}", view: "ends" });
    expect(await firstAnswered(place, again)).toBe("the short calls");
  });

  test("a wait for text in a running job's log, which still finds the text when its time is up", async () => {
    const place = await connected();
    const launch = { command: `${printing(place, BAR, 4 * MIB)}; echo; echo done; exec sleep 600`, key: "one" };
    await place.hawser.exec({ ...launch, untilOutput: "done", ...LONG });
    const again = async () =>
      expect(await place.hawser.exec({ ...launch, untilOutput: "done", waitMs: 0, view: "ends" })).toMatchObject({
        met: true,
      });
    expect(await firstAnswered(place, again)).toBe("the short calls");
  });

  test("the replay and the reading of a large screen", async () => {
    const place = await connected();
    const job = await printed(place, CELLS, 4 * MIB, { pty: true, cols: 1000, rows: 1000 });
    const screen = async () => expect((await job.screen()).screen.lines[0]).toBe("ab".repeat(500));
    expect(await firstAnswered(place, screen)).toBe("the short calls");
    expect(await firstAnswered(place, screen)).toBe("the short calls");
  });

  test("the redaction of a long command, which masks every secret of it", async () => {
    const place = await connected();
    const command = (secret) => `: <<'END'\n${`clone ${secret}\n`.repeat(20_000)}END`;
    const launch = async () => {
      const { jobId } = await place.hawser.exec({ command: command(`ghp_${"a1B2c3".repeat(6)}`) });
      expect((await place.hawser.job(jobId).record()).command === command("[REDACTED:github-token]")).toBe(true);
    };
    expect(await firstAnswered(place, launch)).toBe("the short calls");
  });

  test("a policy's check of a long script, which still finds what is not allowed", async () => {
    const place = await connected({ policy: { allow: ["echo"] } });
    const script = "echo one two\n".repeat(4000);
    const refused = () => expect(place.hawser.exec({ command: `${script}rm x` })).rejects.toThrow("`rm x`");
    expect(await firstAnswered(place, refused)).toBe("the short calls");
    expect((await place.hawser.exec({ command: script })).exitCode).toBe(0);
  });

  test("the marker guard's check of a large input", async () => {
    const place = await connected();
    await place.hawser.exec({ command: `echo shown=ghp_${"a1B2c3".repeat(6)}` });
    const stdin = `${"other=[REDACTED:env]\n".repeat(100_000)}shown=[REDACTED:github-token]`;
    const refused = () => expect(place.hawser.exec({ command: "cat", stdin })).rejects.toThrow("holds a marker");
    expect(await firstAnswered(place, refused)).toBe("the short calls");
  });
});

test.runIf(process.platform === "linux")(
  "a picture holds up no command and no other picture, and its thread ends when it is aborted or idle",
  async () => {
    const { linkOf } = await import("../../src/process/linux/input-wait.js");
    const place = await connected();
    const { pid } = await place.keeper();
    // Each thread that runs JavaScript has an event loop.
    const isLoop = (fd) => linkOf(pid, Number(fd)).includes("eventpoll");
    const loops = () => readdirSync(`/proc/${pid}/fd`).filter(isLoop).length;
    const before = loops();
    const threads = () => loops() - before;
    const small = await printed(place, "hi", 2, { pty: true });
    const large = await printed(place, CELLS, 2 * MIB, { pty: true, cols: 1000, rows: 300 });
    const abort = new AbortController();
    const picture = large.screen({ image: true }, { signal: abort.signal }).catch(({ code }) => code);
    await expect.poll(threads).toBe(1);
    expect((await place.hawser.exec({ command: "echo hi" })).output).toBe("hi\n");
    expect((await small.screen({ image: true })).image).toMatch(/^iVBOR/);
    abort.abort();
    expect(await picture).toBe("cancelled");
    await expect.poll(threads).toBe(0);
  },
);

test.for([
  ["a progress line with a hyperlink", "\r\x1b]8;;https://ci.example/1\x07step\x1b]8;;\x07", 4 * MIB],
  ["cursor queries whose replies are not read", "\x1b[6n", 2 * MIB],
  ["combining marks", "\u0301", 8 * MIB, "\x1b[He"],
  ["a title with no end", "title ", 8 * MIB, "\x1b]0;"],
  ["a device control string with no end", "query ", 8 * MIB, "\x1bP$q"],
  ["titles that are pushed", `\x1b]0;${"t".repeat(MIB)}\x07\x1b[22t`, 12 * MIB],
])("a keeper with a heap of 48 MiB takes a terminal flood of %s", async ([, text, bytes, first]) => {
  const place = world();
  await startKeeperWith(place, { wrapper: ["env", "NODE_OPTIONS=--max-old-space-size=48"] });
  const { pid } = await place.keeper();
  const command = `stty raw -echo; ${printing(place, text, bytes, first)}; printf '\\030\\033cend'`;
  const hawser = await place.connect();
  const { jobId, exitCode } = await hawser.exec({ command, pty: true, ...LONG });
  expect([exitCode, (await hawser.job(jobId).screen()).screen.lines[0]]).toEqual([0, "end"]);
  expect(await place.keeper()).toMatchObject({ pid });
});

test.runIf(process.platform === "linux")(
  "the memory of a flood and a picture comes back once the keeper is idle",
  async () => {
    const place = await connected();
    await place.hawser.exec({ command: "true" });
    const resident = async () => (await place.keeper()).residentBytes;
    const idle = await resident();
    const job = await printed(place, `\x1b]0;${"title ".repeat(1000)}\x07${CELLS}`, 8 * MIB, { pty: true });
    await job.screen({ image: true });
    expect(await resident()).toBeGreaterThan(idle + 40 * MIB);
    await expect.poll(resident, { interval: 1000, timeout: 55_000 }).toBeLessThan(idle + 20 * MIB);
  },
);
