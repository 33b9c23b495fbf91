import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { closeSync, openSync, rmSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { JobResult } from "../../dist/index.js";
import { time } from "../measure.js";
import { outputOf } from "./programs.js";

export const MB = 1_000_000;
export const LAST_LINE = "the last line";

/** The nth piece of one kind of output. */
export type Kind = (n: number) => string | Buffer;

const noise = (n: number): Buffer => createHash("sha512").update(String(n)).digest();
const hex = (n: number, length: number): string => noise(n).toString("hex").slice(0, length);
const pick = (n: number, ...choices: string[]): string => choices[n % choices.length] ?? "";
const path = (n: number): string => `src/${pick(n, "auth", "parser", "net/http", "ui/widgets", "store")}/unit_${n}`;

export const buildLog: Kind = (n) =>
  pick(
    n,
    `[${n}/90000] Compiling ${path(n)}.cc -O2 -Wall -Iinclude -o build/${hex(n, 12)}.o\n`,
    `${path(n)}.cc:${n % 900}:17: warning: unused variable 'token_count' [-Wunused-variable]\n`,
    `2026-03-14T09:26:53.${n % 1000}Z INFO cache hit for key ${hex(n, 40)} (${n % 97} ms)\n`,
    `Downloading https://registry.example/packages/lib-${n}/-/lib-1.${n % 30}.0.tgz\n`,
  );

export const unusualKinds: Record<string, Kind> = {
  "a coloured log": (n) =>
    `\x1b[2m09:26:${n % 60}\x1b[22m \x1b[1;3${n % 7}m${pick(n, "PASS", "INFO", "WARN")}\x1b[0m \x1b[38;5;${n % 256}m${path(n)}\x1b[39m ✓\n`,
  "progress bars": (n) => `\r\x1b[K\x1b[32m${"█".repeat(n % 30).padEnd(30, "░")}\x1b[0m ${n % 101}% ${n} kB/s`,
  "JSON on one line": (n) =>
    `${JSON.stringify({ id: n, key: hex(n, 16), path: path(n), tags: ["a", "b"], author: { name: `user${n}` } })},`,
  "CJK text": (n) =>
    `${n} ${pick(n, "依存関係を解決しています", "正在编译模块，请稍候", "테스트를 실행하는 중입니다").repeat(3)}\n`,
  binary: noise,
  "text dense with secrets": (n) =>
    pick(
      n,
      `GITHUB_TOKEN=ghp_${hex(n, 36)}\n`,
      `Authorization: Bearer ${hex(n, 48)}\n`,
      `connecting to postgres://app:${hex(n, 20)}@db.example/main\n`,
      `{"api_key": "${hex(n, 32)}"}\n`,
    ),
};

/** A file of about that size, which repeats its first megabyte and ends in `LAST_LINE`. */
export function writeInput(dir: string, kind: Kind, bytes: number): string {
  const pieces: Buffer[] = [];
  for (let size = 0; size < Math.min(bytes, MB); size += pieces.at(-1)?.length ?? 0) {
    pieces.push(Buffer.from(kind(pieces.length)));
  }
  const block = Buffer.concat(pieces);
  const file = join(dir, `input-${bytes}`);
  const fd = openSync(file, "w");
  for (let size = 0; size < bytes; size += MB) writeSync(fd, block);
  writeSync(fd, `\n${LAST_LINE}\n`);
  closeSync(fd);
  return file;
}

export function assertReadToTheEnd({ exitCode, output = "" }: Partial<JobResult>): void {
  assert.equal(exitCode, 0);
  assert(output.endsWith(`${LAST_LINE}\n`), `The output ends in ${JSON.stringify(output.slice(-80))}.`);
}

export const CAT = "`cat F | cat > G`";

/** The least that keeping a program's output can cost: one pipe and one file. */
export function throughCat(file: string): () => Promise<number> {
  return copying(file, (copy) => outputOf(["sh", "-c", 'cat "$0" | cat > "$1"', file, copy]));
}

/** Times the making of a copy, which is then checked and removed. */
export function copying(file: string, make: (copy: string) => Promise<unknown>): () => Promise<number> {
  return async () => {
    const copy = `${file}.copy`;
    const ms = await time(() => make(copy));
    assert.equal(statSync(copy).size, statSync(file).size);
    rmSync(copy);
    return ms;
  };
}
