import { execFileSync } from "node:child_process";
import { openSync } from "node:fs";
import { expect, test } from "vitest";
import { packageFile } from "../../../src/protocol/package.js";
import { describeBackends } from "../harness.js";

/** Runs a program of its own, for what would change the test's process for good. */
function host(body, options = {}) {
  const program = `
    import { loadBackend } from "./dist/process/load.js";
    import { newMark } from "./dist/process/mark.js";
    import { shellArgv } from "./dist/process/shell.js";
    import { until } from "./dist/process/backoff.js";
    const backend = await loadBackend("linux");
    function start(script, io = { kind: "pipes", stdin: "null", streams: "merged" }) {
      const job = { output: "" };
      job.exited = new Promise((exit) => {
        const request = { argv: shellArgv(script), env: { PATH: "/usr/bin:/bin" }, cwd: "/", io, mark: newMark() };
        job.child = backend.launch(request, { output: (chunk) => { job.output += chunk; }, exit });
      });
      return job;
    }
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const args = ["--input-type=module", "-e", program];
  return JSON.parse(execFileSync(process.execPath, args, { cwd: packageFile("."), encoding: "utf8", ...options }));
}

describeBackends(() => {
  test("adopts and reaps orphans, and steals no status from child_process", () => {
    const result = host(`
      const { exec } = await import("node:child_process");
      const { existsSync } = await import("node:fs");
      backend.adoptOrphans();
      const job = start("sleep 61 & echo $!");
      await job.exited;
      const adopted = job.child.tree.members()[0].ppid === process.pid;
      const theirs = await Promise.all(Array.from({ length: 20 }, (_, index) =>
        new Promise((resolve) => exec(index < 2 ? "true & echo $!; exit 4" : "echo $$; exit 4", (error, pid) => resolve({ code: error.code, pid })))));
      await job.child.tree.terminate();
      await until(() => [job.output, ...theirs.map(({ pid }) => pid)].every((pid) => !existsSync("/proc/" + Number(pid))));
      return { adopted, codes: [...new Set(theirs.map(({ code }) => code))] };`);
    expect(result).toEqual({ adopted: true, codes: [4] });
  });

  test("passes on no descriptor that the host inherited", () => {
    const stdio = ["ignore", "pipe", "inherit", ...Array(60).fill("ignore"), openSync("/dev/null")];
    const output = host(`const job = start("ls /proc/$$/fd; true"); await job.exited; return job.output;`, { stdio });
    expect(output).toBe("0\n1\n2\n");
  });

  test("sees a wait for input, and ends a tree, without being root", () => {
    const result = host(`
      if (process.getuid() === 0) { process.setgid(65534); process.setuid(65534); }
      const job = start("env -i setsid sleep 61 & read -n 1", { kind: "terminal", cols: 80, rows: 24 });
      await until(() => job.child.inputWait() === "blocked");
      return [job.child.tree.members().length, await job.child.tree.terminate()];`);
    expect(result).toEqual([2, []]);
  });

  test("lets the host end while it waits for a tree to empty", () => {
    const pid = host(`
      const job = start("sleep 61 > /dev/null 2>&1 & echo $!");
      await job.exited;
      job.child.tree.emptied();
      return Number(job.output);`);
    expect(process.kill(pid)).toBe(true);
  });
}, "linux");
