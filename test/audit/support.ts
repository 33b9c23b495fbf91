import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, dirname } from "node:path";
import { text } from "node:stream/consumers";
import { audit } from "../../src/audit/index.js";
import { CLI } from "../support/hawser.js";
import { findProgram } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

export const BUN = findProgram("bun");
export const PATH = [dirname(BUN ?? process.execPath), dirname(process.execPath), process.env.PATH].join(delimiter);

/** Audits one command in a new directory with these files. */
export async function auditOne(command, { files = {}, ...options } = {}) {
  const cwd = options.cwd ?? scratch(files);
  return {
    cwd,
    ...(await audit({ steps: [{ name: "main", command }], cwd, stateDir: cwd, env: { PATH }, ...options })),
  };
}

export const argvs = (result) => result.attempts.map(({ argv }) => argv);

/** The command line of `hawser audit`. */
export const AUDIT = [process.execPath, CLI, "audit"];

export function start([program, ...args], cwd, env = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { ...process.env, GITHUB_STEP_SUMMARY: "", HAWSER_HOME: cwd, PATH, ...env },
  });
  const ended = Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}

export const cli = (args, cwd, env) => start([...AUDIT, ...args], cwd, env).ended;

export const step = (name, fields = {}) => ({
  name,
  status: "passed",
  startMs: 0,
  endMs: 10,
  sentinelStart: 0,
  sentinelEnd: 0,
  ...fields,
});

export const sentinel = (fields = {}) => ({
  name: "node",
  pid: 20,
  ppid: 10,
  cwd: "/app",
  argv: ["-v"],
  ancestors: [{ pid: 10, cmdline: "bun\0app.mjs\0serve\0" }],
  ...fields,
});

export const trace = (fields = {}) => ({
  ts: 5,
  pid: 10,
  ppid: 1,
  cmd: ["node", "-v"],
  cwd: "/app",
  stack: ["at probe (/app/src/probe.ts:3:9)"],
  childPid: 20,
  ...fields,
});

export const attempt = (fields = {}) => ({ step: "build", argv: ["node", "-v"], stack: trace().stack, ...fields });

export const blocker = (fields = {}) => ({
  id: "probe",
  origin: "ours",
  step: "build",
  evidence: "spawn",
  match: { stack: ["src/probe.ts"], argv: ["-v"] },
  ...fields,
});
