import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { JobLog } from "../../src/log/job-log.js";
import { createRedactor } from "../../src/secrets/redactor.js";
import { cleanText } from "../../src/text/clean.js";
import { BUDGET, chunkSizes, newLog, numbered, reader, SECRET, SEEDED, split } from "../support/output.js";
import { scratch } from "../support/scratch.js";

describe("polling", () => {
  test("gives each piece once, and only the new part of a continued line", () => {
    const { log, write } = newLog();
    const poll = reader(log);
    write("hi\nwork");
    expect([poll(), poll(), log.totalLines, log.endsMidLine]).toEqual(["hi\nwork", "", 2, true]);
    write("ing\r\n\x1b[0m");
    expect([poll(), log.totalLines, log.endsMidLine]).toEqual(["ing\n", 2, false]);
  });

  test("gives a rewritten line again whole", () => {
    const { log, write } = newLog();
    const poll = reader(log);
    write("got 10%");
    poll();
    write("\b\b\b55%");
    expect(poll()).toBe("got 55%");
    write("\rgot 55%");
    expect(poll()).toBe("");
    write("\r\x1b[Kdone\n");
    expect(poll()).toBe("done\n");
  });

  test("waits with half a character or escape sequence", () => {
    const { log, write } = newLog();
    const poll = reader(log);
    const seen = [[0xf0, 0x9f], [0x90, 0x99], "\x1b[3", "1m!\x1b]0;ti", "tle\x1b", "\\\n", [0xf0]].map((chunk) => {
      write(chunk);
      return poll();
    });
    log.settle();
    expect([...seen, poll()]).toEqual(["", "🐙", "", "!", "", "\n", "", "\ufffd"]);
  });

  test("shows a prompt that could begin a secret, and does not repeat it", () => {
    const { log, write } = newLog();
    const poll = reader(log);
    write("Real or fake");
    expect([poll(), log.endsMidLine, log.tail(1, BUDGET)]).toEqual(["Real or fake", true, "Real or fake"]);
    write("? ok\n");
    expect(poll()).toBe("? ok\n");
  });

  test("gives the line again when its shown tail proves secret, also after reopening", () => {
    const { log, write, path } = newLog();
    write("one\nkey: fake");
    const { position } = log.since(0, BUDGET);
    write("-7c1e90");
    expect(log.since(position, BUDGET)).toEqual({ output: "", position });
    write("-0b2d\n");
    log.close();
    for (const each of [log, JobLog.open(path)])
      expect(each.since(position, BUDGET).output).toBe("key: [REDACTED:env]\n");
  });

  test("polls add up to the whole text, however it is split", () => {
    const dir = scratch();
    const piece = fc.constantFrom(
      "a",
      "fa",
      "sk-",
      " ",
      "\n",
      "\r\n",
      "é",
      "🐙",
      "\x1b[31m",
      "\x1b]0;t\x07",
      "\x1b[?25l",
      "http://h:80/",
    );
    fc.assert(
      fc.property(fc.array(piece, { size: "medium" }), chunkSizes, (pieces, sizes) => {
        const { log } = newLog({ dir });
        const poll = reader(log);
        const polls = split(pieces.join(""), sizes).map((chunk) => {
          log.append(chunk);
          return poll();
        });
        log.close();
        expect(polls.join("") + poll()).toBe(cleanText(pieces.join("")));
      }),
      SEEDED,
    );
  });

  test("leaves out the alternate screen, also from a start inside it", () => {
    const { log, write, path } = newLog();
    log.columns = 120;
    const poll = reader(log);
    write("before\r\n\x1b[?10", "49h", "drawn\r\n".repeat(30_000));
    expect(poll()).toBe("before\n");
    write("more\x1b[?1049lafter\r\n");
    expect(poll()).toBe("after\n");
    expect(Object.assign(JobLog.open(path), { columns: 120 }).page({ offset: 29_990 }, BUDGET).output).toBe("after\n");
  });
});

describe("the budget", () => {
  test("keeps the start and the end, and names exactly the lines between", () => {
    const dir = scratch();
    fc.assert(
      fc.property(fc.integer({ min: 500, max: 20_000 }), fc.integer({ min: 100, max: 4000 }), (count, budget) => {
        const { log, write } = newLog({ dir });
        write(numbered(1, count));
        log.close();
        const { output, omitted, note } = log.since(0, budget);
        const last = omitted.fromLine + omitted.lines - 1;
        const marker = `[... lines ${omitted.fromLine}-${last} omitted ...]\n`;
        expect(output).toBe(numbered(1, omitted.fromLine - 1) + marker + numbered(last + 1, count));
        expect(output.length).toBeLessThanOrEqual(budget);
        expect(output.length).toBeGreaterThan(budget - 30);
        expect(note).toContain(`offset ${omitted.fromLine}`);
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });

  test.each([1001, 1002, 1003, 1004])("cuts one huge line between characters, within %i bytes", (budget) => {
    const { log, write } = newLog();
    write(`first\n<${"🐙".repeat(100_000)}>\nlast\n`);
    const { output, omitted } = log.since(0, budget);
    expect(output).toMatch(/^first\n<🐙{100,}\n\[\.\.\. line 2 cut \.\.\.\]\n🐙{100,}>\nlast\n$/u);
    expect(Buffer.byteLength(output)).toBeLessThanOrEqual(budget);
    expect(omitted).toEqual({ fromLine: 2, lines: 1 });
  });

  test("counts clean text, so that a long progress bar omits nothing", () => {
    const { log, write } = newLog();
    write("start\n", "\r\x1b[K\x1b[32m50%\x1b[0m".repeat(20_000), "\r100%\n");
    expect(log.since(0, BUDGET)).toEqual({ output: "start\n100%\n", position: log.size });
  });

  test("shows what lies beyond a long progress bar at either end, and cuts one that is longer still", () => {
    const bar = (frames) => `${"\r\x1b[K50%".repeat(frames)}\n`;
    const { log, write } = newLog();
    write(bar(30_000), "early\n", bar(400_000), "late\n", bar(30_000));
    const { output, omitted } = log.since(0, BUDGET);
    expect(output).toBe("50%\nearly\n[... line 3 cut ...]\nlate\n50%\n");
    expect(omitted).toEqual({ fromLine: 3, lines: 1 });
  });

  test("describes binary output, and keeps the text around it", () => {
    const { log, write } = newLog();
    const data = execFileSync("gzip", { input: numbered(1, 3000) });
    write("before\n", data, "\nafter\n");
    const { output, note } = log.since(0, BUDGET);
    expect(output).toMatch(/^before\n\[[\d.]+ KiB of binary output\].{0,20}\nafter\n$/);
    expect(note).toContain("--raw");
    expect(log.raw(7, data.length).bytes).toEqual(data);
  });
});

describe("pages", () => {
  test("come from any line, in a live log and a stored one", () => {
    const { log, write, path } = newLog();
    write(...split(numbered(1, 200_000), [70_001]));
    for (const each of [log, JobLog.open(path)]) {
      expect(each.totalLines).toBe(200_000);
      expect(each.page({}, BUDGET)).toEqual({ output: numbered(199_801, 200_000), fromLine: 199_801 });
      expect(each.page({ offset: -3, limit: 2 }, BUDGET).output).toBe(numbered(199_998, 199_999));
      expect(each.page({ offset: 200_001 }, BUDGET).output).toBe("");
      expect(each.tail(2, BUDGET)).toBe(numbered(199_999, 200_000));
      for (let offset = 1; offset < 199_000; offset += 997) {
        expect(each.page({ offset, limit: 3 }, BUDGET).output).toBe(numbered(offset, offset + 2));
      }
    }
  });
});

describe("storage", () => {
  test("a small log is one private file, without its secrets", () => {
    const { log, write, dir, path } = newLog();
    write(`a ${SECRET.slice(0, 9)}`, `${SECRET.slice(9)} b\n`);
    log.close();
    expect(readdirSync(dir)).toEqual(["job"]);
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(readFileSync(path, "utf8")).toBe("a [REDACTED:env] b\n");
  });

  test("past its limit a log keeps its start and latest part, its line numbers, and states the gap", () => {
    const { log, write, dir, path } = newLog({ limitBytes: 800_000 });
    const text = numbered(1, 300_000);
    write(...split(text, [50_000]));
    const files = readdirSync(dir).map((name) => statSync(join(dir, name)));
    expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThanOrEqual(800_000);
    expect(new Set(files.map(({ mode }) => mode & 0o777))).toEqual(new Set([0o600]));
    for (const each of [log, JobLog.open(path)]) {
      expect([each.size, each.totalLines]).toEqual([text.length, 300_000]);
      expect(each.page({ offset: 5, limit: 1 }, BUDGET).output).toBe("line 5\n");
      expect(each.page({ offset: 290_000, limit: 1 }, BUDGET).output).toBe("line 290000\n");
      expect(each.page({ offset: 100_000, limit: 5 }, BUDGET)).toMatchObject({
        output: "[... lines 100000-100004 omitted ...]\n",
        omitted: { fromLine: 100_000, lines: 5 },
        note: expect.stringMatching(/^The log has a gap/),
      });
      for (const position of [0, 1_000_000]) {
        const { output, note, omitted } = each.since(position, BUDGET);
        expect(output.endsWith(`...]\n${numbered(omitted.fromLine + omitted.lines, 300_000)}`)).toBe(true);
        expect(note).toContain("gap");
      }
      const head = each.raw(0, Infinity);
      const rest = each.raw(head.position, Infinity);
      expect(text.startsWith(head.bytes.toString()) && text.endsWith(rest.bytes.toString())).toBe(true);
      expect([head.bytes.length + rest.bytes.length, rest.position]).toEqual([each.storedBytes, text.length]);
    }
    JobLog.remove(path);
    expect(readdirSync(dir)).toEqual([]);
  });

  test("closing at the end of a segment loses no line numbers", () => {
    const { log, write, path } = newLog({ limitBytes: 800_000 });
    write("123456789\n".repeat(200_000));
    log.close();
    expect(JobLog.open(path).totalLines).toBe(200_000);
  });

  test("a missing log is empty", () => {
    const log = JobLog.open(join(scratch(), "absent"));
    expect([log.totalLines, log.since(0, BUDGET), log.incomplete]).toEqual([0, { output: "", position: 0 }, undefined]);
  });

  test.each([
    ["cut short", (file) => truncateSync(file, 61)],
    ["overwritten", (file) => writeFileSync(file, "not an index, but long enough to be taken for one")],
    ["gone", (file) => rmSync(file)],
  ])("a log opens with its index %s", (_, damage) => {
    const { log, write, path } = newLog();
    write(numbered(1, 50_000));
    log.close();
    damage(`${path}.index`);
    expect(JobLog.open(path).page({ limit: 1 }, BUDGET)).toEqual({ output: "line 50000\n", fromLine: 50_000 });
  });

  test.runIf(process.platform === "linux")(
    "on a full disk the output is still shown, and the log says that it is incomplete",
    () => {
      const { log, write, path } = newLog();
      symlinkSync("/dev/full", path);
      write("no space\n");
      expect(log.since(0, BUDGET).output).toBe("no space\n");
      for (const each of [log, JobLog.open(path)])
        expect(each.incomplete).toBe("The log is incomplete: the disk was full.");
    },
  );

  test("a log that cannot be written stays small in memory, and goes back to the disk once it can", () => {
    const dir = join(scratch(), "later");
    const log = JobLog.create(join(dir, "job"), { redactor: createRedactor(), limitBytes: 2 ** 28 });
    log.append(Buffer.from(numbered(1, 100_000)));
    expect(log.storedBytes).toBeLessThan(200_000);
    expect(log.since(0, BUDGET).output).toMatch(/^line 1\n.*line 100000\n$/s);
    mkdirSync(dir);
    log.append(Buffer.from(numbered(100_001, 120_000)));
    log.close();
    expect(JobLog.open(join(dir, "job")).page({ offset: 119_999 }, BUDGET).output).toBe(numbered(119_999, 120_000));
  });
});
