import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attributeSpawns } from "../../src/audit/index.js";
import { Ledger } from "../../src/audit/ledger.js";
import { scratch } from "../support/scratch.js";
import { step, trace } from "./support.js";

/** Raise it to fuzz at length. */
const RUNS = { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 200) };
const WHOLE = ["node", "/bin/node", 20, 10, "/app", " 10", 1, "-v", "sh", ""].join("\0");

function ledgerWith(files) {
  const directory = scratch();
  const ledger = new Ledger(directory);
  const write = (more) => {
    for (const [name, content] of Object.entries(more)) writeFileSync(join(directory, name), content);
  };
  write({ ledger: "20\n", "record-20": WHOLE, ...files });
  return { ledger, directory, write };
}

/** A text with a few stretches replaced. */
function damaged(text, ...pieces) {
  const edit = fc.tuple(fc.nat(text.length), fc.nat(3), fc.oneof(fc.constantFrom("", ...pieces), fc.string()));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((now, [at, length, by]) => now.slice(0, at) + by + now.slice(at + length), text));
}

function readOrRefused(read) {
  try {
    return read();
  } catch (error) {
    expect(error).toMatchObject({ code: "invalid_file", message: expect.stringContaining("has no verdict") });
    return undefined;
  }
}

test("reads back any arguments and command lines", () => {
  const { ledger, directory, write } = ledgerWith({});
  const boundary = readFileSync(join(directory, "boundary"), "utf8");
  const anyText = fc.string({ unit: fc.oneof(fc.constantFrom(..."\0\n 1"), fc.string({ unit: "grapheme" })) });
  const argument = anyText.map((text) => text.replaceAll("\0", ""));
  fc.assert(
    fc.property(fc.array(argument), argument, fc.array(anyText), (argv, cwd, cmdlines) => {
      const pids = cmdlines.map((_, at) => ` ${at + 2}`).join("");
      const fields = ["node", "/bin/node", 20, 10, cwd, pids, argv.length, ...argv];
      write({ "record-20": `${fields.join("\0")}\0${cmdlines.map((line) => line + boundary).join("")}` });
      const ancestors = cmdlines.map((cmdline, at) => ({ pid: at + 2, cmdline }));
      expect(ledger.sentinelRecords()).toMatchObject([{ argv, cwd, ancestors }]);
    }),
    RUNS,
  );
});

test("a damaged record is refused, or still has a name and whole numbers", () => {
  const { ledger, write } = ledgerWith({});
  fc.assert(
    fc.property(damaged(WHOLE, "\0", "-", ".5", "e9"), (record) => {
      write({ "record-20": record });
      for (const { name, pid, ppid, ancestors } of readOrRefused(() => ledger.sentinelRecords()) ?? []) {
        expect(name).not.toBe("");
        expect([pid, ppid, ...ancestors.map((one) => one.pid)].join()).toMatch(/^[\d,]+$/);
      }
    }),
    RUNS,
  );
});

test("a damaged ledger or trace is refused, or gives a record for each line", () => {
  const { ledger, write } = ledgerWith({});
  const line = `${JSON.stringify(trace({ cmd: ["sh", "-c", "a 'b /bin/node' c"] }))}\n`;
  const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+$/g)?.length ?? 0;
  fc.assert(
    fc.property(damaged("20\n20\n", "\n", "+", "/"), damaged(line + line, "\n", '"', "\u00a0"), (names, traces) => {
      write({ ledger: names, traces });
      const sentinelRecords = readOrRefused(() => ledger.sentinelRecords());
      const traceRecords = readOrRefused(() => ledger.traceRecords());
      if (sentinelRecords) expect(sentinelRecords).toHaveLength(linesOf(names));
      if (traceRecords) expect(traceRecords).toHaveLength(linesOf(traces));
      const records = { sentinelRecords: sentinelRecords ?? [], traceRecords: traceRecords ?? [] };
      const attempts = attributeSpawns({ ...records, steps: [step("main")] });
      expect(attempts.length).toBeGreaterThanOrEqual(records.sentinelRecords.length);
    }),
    RUNS,
  );
});

test.each([
  ["a link", (path) => symlinkSync(join(scratch({ other: WHOLE }), "other"), path)],
  ["a FIFO", (path) => execFileSync("mkfifo", [path])],
])("%s in a record's place is not read", (_, put) => {
  const { ledger, directory } = ledgerWith({});
  rmSync(join(directory, "record-20"));
  put(join(directory, "record-20"));
  expect(() => ledger.sentinelRecords()).toThrow("Line 1 of the ledger cannot be read");
});
