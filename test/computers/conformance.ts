import { expect } from "vitest";

/** What a job does on every computer, this one included. `there` runs a command on the computer under test. */
export const behaviours = {
  async "a command gives its output in order, and its outcome"({ there }) {
    expect(await there("echo a; echo b > /dev/stderr; echo c; exit 3")).toMatchObject({
      status: "completed",
      exitCode: 3,
      output: "a\nb\nc\n",
      totalLines: 3,
    });
    expect(await there("echo half; kill -9 $$")).toMatchObject({ status: "failed", signal: "SIGKILL", exitCode: 137 });
  },

  async "stdin, env, workdir, argv and separate streams apply"({ there }) {
    const params = { stdin: "fed\n", env: { SHADE: "teal" }, workdir: "/usr", streams: "separate" };
    expect(await there("cat; echo $SHADE $PWD >&2", params)).toMatchObject({ stdout: "fed\n", stderr: "teal /usr\n" });
    expect(await there(undefined, { argv: ["echo", "$a; b"] })).toMatchObject({ output: "$a; b\n" });
  },

  async "a refused launch is an error, and leaves no job"({ there, hawser }) {
    const before = (await hawser.list()).jobs.map(({ jobId }) => jobId);
    await expect(there("true", { workdir: "/absent" })).rejects.toMatchObject({ code: "invalid_workdir" });
    expect((await hawser.list()).jobs.filter(({ jobId }) => !before.includes(jobId))).toEqual([]);
  },

  async "a timeout ends the job"({ there }) {
    expect(await there("sleep 60", { timeoutSec: 0.1 })).toMatchObject({ status: "failed", exitReason: "timeout" });
  },

  async "each reader gets each line once, and input gets its response"({ there, hawser }) {
    const started = await there("echo one; read x; echo $x", { background: true, untilOutput: "one" });
    expect(started).toMatchObject({ status: "running", met: true, output: "one\n" });
    const job = hawser.job(started.jobId);
    expect((await hawser.list()).jobs).toContainEqual(
      expect.objectContaining({ jobId: job.jobId, stdinWritable: true }),
    );
    expect(await job.poll({ waitMs: 0 })).toMatchObject({ output: "" });
    expect(await job.poll({ waitMs: 0 }, { conversationId: "other" })).toMatchObject({ output: "one\n" });
    expect(await job.submit({ data: "two", untilOutput: "never" })).toMatchObject({ exitCode: 0, output: "two\n" });
    expect(await job.poll()).toMatchObject({ output: "", tail: "one\ntwo\n" });
    expect(await hawser.events.peek()).toEqual([]);
  },

  async "a terminal takes keys, resizes, shows its screen and can be killed"({ there, hawser }) {
    const started = await there("PS1='> ' bash --norc", { pty: true });
    expect(started).toMatchObject({ status: "running", waitingForInput: true });
    const job = hawser.job(started.jobId);
    await job.resize({ cols: 50, rows: 10 });
    expect((await job.sendKeys({ literal: "stty size", keys: ["Enter"], untilOutput: "^10 50" })).met).toBe(true);
    expect((await job.screen()).screen).toMatchObject({ cols: 50, lines: expect.arrayContaining(["10 50"]) });
    expect(await job.kill()).toMatchObject({ status: "failed", exitReason: "manual-cancel" });
    expect((await job.screen()).screen).toMatchObject({ cols: 50, lines: expect.arrayContaining(["10 50"]) });
    await expect(job.resize({ cols: 9, rows: 9 })).rejects.toMatchObject({ code: "job_ended" });
  },

  async "a long log can be given as a digest"({ there }) {
    const { output } = await there("seq -f 'ok %g' 5000; echo 'not ok - rounds'; seq -f 'ok %g' 5000", {
      view: "digest",
    });
    expect(output).toContain("omitted ...]\nnot ok - rounds\n[... lines");
  },

  async "a long log is cut in the answer, and its lines can be read and searched"({ there, hawser }) {
    const result = await there("seq 200000");
    expect(result).toMatchObject({ totalLines: 200000, omitted: expect.anything() });
    const job = hawser.job(result.jobId);
    expect(await job.log({ offset: 199990, limit: 2 })).toMatchObject({ output: "199990\n199991\n", fromLine: 199990 });
    expect((await job.search({ pattern: "^(7|199999)$" })).matches.map(({ line }) => line)).toEqual([7, 199999]);
    await job.remove();
    await expect(job.log()).rejects.toMatchObject({ code: "job_not_found" });
  },

  async "an ending that nobody waits for is one event"({ there, hawser }) {
    const { jobId } = await there("echo broken >&2; exit 4", { background: true });
    for await (const event of hawser.events) {
      expect(event).toMatchObject({ jobId, exitCode: 4, text: expect.stringMatching(/code 4.*\nbroken/) });
      break;
    }
    expect(await hawser.task(jobId)).toMatchObject({ status: "failed" });
    expect(await hawser.poll()).toMatchObject({ jobId, exitCode: 4, output: "broken\n" });
    expect(await hawser.events.peek()).toEqual([]);
  },

  async "callers with one key share one job"({ there }) {
    const results = await Promise.all([1, 2, 3, 4].map(() => there("echo $$", { key: "once" })));
    results.push(await there("echo $$", { key: "once" }));
    expect(new Set(results.map(({ jobId, output }) => `${jobId} ${output}`)).size).toBe(1);
    await expect(there("echo other", { key: "once" })).rejects.toMatchObject({ code: "key_conflict" });
  },

  async "a secret is masked"({ there }) {
    const { output } = await there("echo $DEMO_TOKEN", { env: { DEMO_TOKEN: "fake-7c1e90-0b2d" } });
    expect(output).toMatch(/redacted/i);
  },
};

/** These need a keeper that outlasts one job, which a cluster's does not. */
export const lastingBehaviours = {
  async "a named shell carries its directory and variables"({ there }) {
    await there("cd /usr; export SHADE=teal; false", { shell: "main" });
    expect(await there("echo $SHADE $PWD", { shell: "main" })).toMatchObject({ output: "teal /usr\n" });
  },

  async "leftovers are named, and kill ends them"({ there, hawser }) {
    const { jobId, ...result } = await there("setsid sleep 60 & echo launched");
    expect(result).toMatchObject({ exitCode: 0, output: "launched\n", leftovers: [expect.anything()] });
    expect((await hawser.list()).jobs.find((job) => job.jobId === jobId).leftovers).toHaveLength(1);
    expect((await hawser.job(jobId).kill()).leftovers).toBeUndefined();
  },

  async "the middle of a long log can be read"({ there, hawser }) {
    const { jobId } = await there("seq 200000");
    expect(await hawser.job(jobId).log({ offset: 100000, limit: 1 })).toMatchObject({ output: "100000\n" });
  },
};
