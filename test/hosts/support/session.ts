import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { CLI } from "../../support/hawser.js";
import { findProgram } from "../../support/programs.js";
import { scratch } from "../../support/scratch.js";
import { setUp } from "../../support/user.js";
import { converse, HOSTS_BIN } from "./conversation.js";
import { hosts } from "./hosts.js";

export const SECRET = "Vt7rKq2mXw9zLb4d";

const PROJECT = {
  "project/.env": `DB_PASSWORD=${SECRET}\nPORT=1\n`,
  "project/database.conf": `DB_PASSWORD=${SECRET}\nPORT=1\n`,
  "project/precious": "",
  "project/sub/.keep": "",
  "project/failing.sh": `for i in $(seq 5000); do echo "test case_$i ... ok"; [ $i = 2500 ] && echo "error: expected 1700, got 1699"; done; exit 1`,
};

/** `test`, or a skipped one whose name says what is missing. */
export function testIn(name, ...programs) {
  const missing = ["unshare", "ip", ...programs].filter((program) => !findProgram(program));
  if (!existsSync(join(HOSTS_BIN, name))) missing.unshift(name);
  return missing.length === 0 ? test : (title, body) => test.skip(`${title} (needs ${missing.join(", ")})`, body);
}

/** A new user runs `hawser setup`, and starts the host in a project that has a secret. */
export async function session(name, { settings, files, env, argv, prepare } = {}) {
  const bin = scratch();
  symlinkSync(CLI, join(bin, "hawser"));
  const PATH = `${bin}:${HOSTS_BIN}:/usr/bin:/bin`;
  // Codex starts a login shell, and the system's profile may reset the PATH.
  const profile = { ".profile": `PATH=${PATH}` };
  const who = await setUp(name, { ...hosts[name].files(settings), ...PROJECT, ...profile, ...files }, { PATH, ...env });
  prepare?.(who);
  const conversation = converse(name, { dir: who.dir, env: who.env, argv });
  onTestFinished(() => conversation.stop());
  await conversation.started;
  return { ...who, ...conversation };
}
