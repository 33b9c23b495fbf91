import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { HawserError, messageOf } from "../protocol/errors.js";
import type { SentinelRecord, TraceRecord } from "./records.js";

const traceSchema = z.object({
  ts: z.number(),
  pid: z.number(),
  ppid: z.number(),
  cmd: z.array(z.string()),
  cwd: z.string(),
  stack: z.array(z.string()),
  childPid: z.number().nullable(),
  errorCode: z.string().optional(),
});

/** The files in which sentinels and preloads leave their records. What cannot be read is an error, never skipped. */
export class Ledger {
  readonly traceFile: string;
  readonly #directory: string;
  /** Ends each ancestor's command line, which can hold any bytes. */
  readonly #boundary = randomUUID();

  constructor(directory: string) {
    this.#directory = directory;
    this.traceFile = join(directory, "traces");
    mkdirSync(join(directory, "records"));
    writeFileSync(join(directory, "boundary"), this.#boundary);
    writeFileSync(join(directory, "ledger"), "");
    writeFileSync(this.traceFile, "");
  }

  /** It never throws: a ledger that cannot be read is reported when its records are asked for. */
  count(): number {
    try {
      return readLines(join(this.#directory, "ledger"), "ledger", (line) => line).length;
    } catch {
      return 0;
    }
  }

  sentinelRecords(): SentinelRecord[] {
    return readLines(join(this.#directory, "ledger"), "ledger", (line, index) => {
      if (!/^\d+\+*$/.test(line)) throw new Error("it is not the name of a record");
      return { index, ...this.#parseRecord(readFileSync(join(this.#directory, "records", line), "utf8")) };
    });
  }

  traceRecords(): TraceRecord[] {
    return readLines(this.traceFile, "trace", (line) => traceSchema.parse(JSON.parse(line)));
  }

  #parseRecord(text: string): SentinelRecord {
    const [name = "", exe, pid, ppid, cwd = "", ancestorPids = "", count, ...rest] = text.split("\0");
    const argc = Number(count);
    if (!(rest.length > argc)) throw new Error("its record is cut short");
    const cmdlines = rest.slice(argc).join("\0").split(this.#boundary);
    const ancestors = (ancestorPids.match(/\d+/g) ?? []).map((id, at) => ({
      pid: Number(id),
      cmdline: cmdlines[at] ?? "",
    }));
    return { name, exe, pid: Number(pid), ppid: Number(ppid), cwd, argv: rest.slice(0, argc), ancestors };
  }
}

function readLines<T>(file: string, what: string, parse: (line: string, index: number) => T): T[] {
  let place = `The ${what}`;
  try {
    const lines = readFileSync(file, "utf8").split("\n");
    if (lines.at(-1) === "") lines.pop();
    return lines.map((line, index) => {
      place = `Line ${index + 1} of the ${what}`;
      return parse(line, index);
    });
  } catch (cause) {
    const message = `${place} cannot be read, so a launch may be missing and the audit has no verdict: ${messageOf(cause)}`;
    throw new HawserError("invalid_file", message, { cause });
  }
}
