import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FORMAT_VERSION } from "../../src/store/stored-job.js";
import { writeSettings } from "../keeper/support.js";
import { world } from "../support/hawser.js";

const formats = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

test.each(formats)("a store of format %i opens, with its records, keys, logs and events", async (format) => {
  const place = world();
  cpSync(join(import.meta.dirname, `fixtures/format-${format}`), place.stateDir, { recursive: true });
  writeSettings(place, { retention: { days: 1e6 } });
  const hawser = await place.connect({ root: "/" });

  const { jobs, events, note } = await hawser.list();
  const job = (start) => hawser.job(jobs.find(({ command }) => command.startsWith(start)).jobId);
  expect([jobs.length, note]).toEqual([6, undefined]);
  expect(events).toMatchObject([{ exitCode: 4, text: expect.stringMatching(/broken$/) }, { status: "unknown" }]);

  const { jobId } = job("echo héllo");
  expect(await hawser.exec({ command: "echo héllo", key: "greeting" })).toMatchObject({ jobId, output: "héllo\n" });
  expect(await hawser.job(jobId).record()).toMatchObject({ cwd: "/", origin: { agentId: "agent", turnId: "turn" } });
  expect(await job("seq").log({ offset: 19_999 })).toMatchObject({ output: "19999\n20000\n", totalLines: 20_000 });
  expect((await job("printf").screen()).screen.lines.slice(0, 2)).toEqual(["a", "  b"]);
  expect(await job("echo up").poll()).toMatchObject({ status: "unknown", output: "", tail: "up\n" });
  await expect(hawser.exec({ command: "true", shell: "main" })).rejects.toMatchObject({ code: "shell_lost" });
  expect((await hawser.exec({ command: "echo on" })).output).toBe("on\n");
});
