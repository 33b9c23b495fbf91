import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI, connected, world } from "../../support/hawser.js";
import { callerHas } from "../../support/jobs.js";
import { findProgram, testWith } from "../../support/programs.js";

testWith("bwrap", "ps")(
  "with no ps, outcomes are told, kill and stop work, and kill and doctor say the limit",
  async () => {
    const { dir, env } = world();
    const script = `hawser() { "${process.execPath}" "${CLI}" "$@"; }
    trap 'hawser keeper stop --force && echo stopped' EXIT
    hawser exec 'sleep 0.1; exit 3'; echo "code $?"
    job=$(hawser exec --background --json 'sleep 60; true' | sed -n 's/.*"jobId": *"\\([^"]*\\)".*/\\1/p')
    hawser kill "$job"
    hawser doctor
    hawser exec --background 'sleep 60'`;
    const withoutPs = ["--dev-bind", "/", "/", "--ro-bind", "/dev/null", realpathSync(findProgram("ps"))];
    const { stdout } = await promisify(execFile)("bwrap", [...withoutPs, "sh", "-c", `exec 2>&1; ${script}`], {
      cwd: dir,
      env: { ...env, HAWSER_BACKEND: "portable" },
    });
    expect(stdout).toContain("code 3\n");
    expect(stdout).toContain("It was killed.");
    expect(stdout.match(/ps cannot run here/g)).toHaveLength(2);
    expect(stdout).toMatch(/stopped\n$/);
  },
);

test("list names each job's own leftovers", async () => {
  callerHas({ HAWSER_BACKEND: "portable" });
  const { hawser } = await connected();
  for (const seconds of [60, 61]) await hawser.exec({ command: `sleep ${seconds} &` });
  const { jobs } = await hawser.list();
  expect(jobs.map(({ command, leftovers }) => [command, leftovers?.[0].command]).sort()).toEqual([
    ["sleep 60 &", "sleep 60"],
    ["sleep 61 &", "sleep 61"],
  ]);
});
