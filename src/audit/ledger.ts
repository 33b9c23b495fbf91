import { randomUUID } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { HawserError, messageOf } from "../protocol/errors.js";
import { parseValue } from "../settings/documents.js";
import type { SentinelRecord, TraceRecord } from "./records.js";

const traceSchema = z.object({
  ts: z.number(),
  pid: z.int(),
  ppid: z.int(),
  namespace: z.int().optional(),
  cmd: z.array(z.string()).min(1),
  cwd: z.string(),
  bypasses: z.array(z.array(z.string()).min(1)).optional(),
  stack: z.array(z.string()),
  childPid: z.int().nullable(),
  errorCode: z.string().optional(),
});

/** The sandbox's number if there is one, the pid, and a `+` for each earlier record with those. */
const RECORD_NAME = /^(?:(\d+)-)?\d+\+*$/;
/** The name, path, pid, parent, directory, ancestors' pids, and how many arguments follow. */
const RECORD_HEAD = /^([^\0]+)\0([^\0]+)\0(\d{1,9})\0(\d{1,9})\0([^\0]*)\0((?: \d{1,9})*)\0(\d{1,9})\0/;

/** The files in which sentinels and preloads leave their records. What cannot be read is an error, never skipped. */
export class Ledger {
  readonly traceFile: string;
  readonly #directory: string;
  /** Ends each ancestor's command line, which can hold any bytes. */
  readonly #boundary = randomUUID();

  constructor(directory: string) {
    this.#directory = directory;
    this.traceFile = join(directory, "traces");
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
      const [name, namespace] = RECORD_NAME.exec(line) ?? [];
      if (!name) throw new Error("it is not the name of a record");
      const record = this.#parseRecord(readPlainFile(join(this.#directory, `record-${name}`)));
      return { index, ...record, ...(namespace && { namespace: Number(namespace) }) };
    });
  }

  /** In the order of their calls. */
  traceRecords(): TraceRecord[] {
    const parse = (line: string): TraceRecord => parseValue(traceSchema, JSON.parse(line), "record");
    const shared = readLines(this.traceFile, "trace", parse);
    const ofBun = readdirSync(this.#directory)
      .filter((name) => name.startsWith("traces-"))
      .flatMap((name) => readLines(join(this.#directory, name), "trace", parse));
    return [...shared, ...ofBun].sort((a, b) => a.ts - b.ts);
  }

  #parseRecord(text: string): SentinelRecord {
    const [head, name = "", exe, pid, ppid, cwd = "", ancestorPids = "", count] = RECORD_HEAD.exec(text) ?? [];
    const rest = text.slice(head?.length).split("\0");
    const argc = Number(count);
    if (!head || rest.length <= argc) throw new Error("its record is damaged or cut short");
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
    const lines = readPlainFile(file).split("\n");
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

/** The steps can write here. A link could lead out of their sandbox, and a FIFO would never end. */
function readPlainFile(path: string): string {
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    if (!fstatSync(file).isFile()) throw new Error("it is not a plain file");
    return readFileSync(file, "utf8");
  } finally {
    closeSync(file);
  }
}
