import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { capture, startCapture } from "../../src/capture/index.js";
import { Workspace } from "../../src/capture/record/workspace.js";
import { loadBackend } from "../../src/process/load.js";
import { scratch } from "../support/scratch.js";
import { failureOf, withOwnStateDir } from "./support.js";

withOwnStateDir();

let fixture = "";
let temporary = "";
beforeEach(() => {
  fixture = scratch({ file: "text" });
  temporary = scratch();
  vi.stubEnv("TMPDIR", temporary);
  return () => vi.restoreAllMocks();
});

/** The real back end, with a hand on each child that it launches. */
async function watchedBackend(onLaunch) {
  const real = await loadBackend();
  const watched = { output: "" };
  watched.backend = {
    launch(request, listener) {
      const output = (chunk, stream) => {
        watched.output += chunk;
        listener.output(chunk, stream);
      };
      Object.assign(watched, { listener, child: real.launch(request, { ...listener, output }) });
      onLaunch?.(watched.child);
      return watched.child;
    },
  };
  return watched;
}

const statuses = (cleanup) => Object.values(cleanup).map(({ status }) => status);
const STOPS_POLITELY =
  "trap 'sleep .2; echo bye; exit 5' TERM; touch made; echo up; while :; do sleep .05; done 2>/dev/null";

test("cancelling goes in order: steps, the tree, the terminal, the directory; and what is printed meanwhile is kept", async () => {
  const order = [];
  const watched = await watchedBackend((child) => {
    for (const [owner, name] of [
      [child.tree, "terminate"],
      [child, "close"],
      [Workspace.prototype, "remove"],
    ]) {
      const original = owner[name];
      vi.spyOn(owner, name).mockImplementation(function () {
        order.push(name);
        return original.call(this);
      });
    }
  });
  const controller = new AbortController();
  const steps = [{ submit: "late", atMs: 60_000 }];
  const failing = failureOf(
    capture({ command: STOPS_POLITELY, fixture, steps }, { signal: controller.signal, backend: watched.backend }),
  );
  await expect.poll(() => watched.output).toContain("up");
  const reason = new Error("enough");
  controller.abort(reason);

  const { code, cause, details } = await failing;
  const { transcript, interactions, journal, exit, files } = details.partialObservation;
  expect([code, cause]).toEqual(["cancelled", reason]);
  expect([...new Set(order.slice(order.indexOf("terminate")))]).toEqual(["terminate", "close", "remove"]);
  expect(journal.value.flatMap(({ stage }) => stage ?? [])).toEqual(["steps", "processTree", "renderer"]);
  expect(transcript.value).toMatch(/^up\n.*bye\n$/s);
  expect([interactions.value[0].outcome, exit.value, files.value.created[0].path]).toEqual([
    "skipped",
    { reason: "stopped", code: 5 },
    "made",
  ]);
  expect(statuses(details.cleanup)).toEqual(["cleaned", "cleaned", "cleaned"]);
  expect([watched.child.tree.members(), readdirSync(temporary)]).toEqual([[], []]);
});

test("a step that comes due while the tree stops does not fire", async () => {
  const command = "trap 'read -t 1 line; echo \"got [$line]\"; exit' TERM; while :; do sleep .05; done 2>/dev/null";
  const { transcript, interactions } = await capture({
    command,
    timeoutSec: 1,
    steps: [{ submit: "late", atMs: 1500 }],
  });
  expect([transcript.trim().split("\n").at(-1), interactions[0].outcome]).toEqual(["got []", "skipped"]);
});

test.each([
  ["timeoutSec", "timeout"],
  ["idleTimeoutSec", "idle-timeout"],
])("%s gives a result, not an error", async (key, reason) => {
  const { exit, cleanup } = await capture({ argv: ["sleep", "20"], [key]: 0.1 });
  expect([exit.reason, exit.signal, cleanup.processTree.status]).toEqual([reason, "SIGTERM", "cleaned"]);
});

test("finishing is done once, and output after the seal changes nothing", async () => {
  const watched = await watchedBackend();
  await using run = await startCapture({ command: "echo once", fixture }, { backend: watched.backend });
  const first = await run.finish();
  const saved = structuredClone(first);
  const members = vi.spyOn(watched.child.tree, "members");
  watched.listener.output(Buffer.from("late"), "stdout");
  expect(await run.finish()).toBe(first);
  expect(first).toEqual(saved);
  expect(members).not.toHaveBeenCalled();
  expect(statuses(first.cleanup)).toEqual(["cleaned", "cleaned", "unverified"]);
});

test("a release that failed can be tried again", async () => {
  vi.spyOn(Workspace.prototype, "remove").mockRejectedValueOnce(new Error("busy"));
  const run = await startCapture({ command: "mkdir -p a/b; chmod 0 a/b a", fixture });
  await run.finish();
  expect((await run.release()).temporaryDirectory).toEqual({
    status: "failed",
    reason: expect.stringContaining("busy"),
  });
  expect(statuses(await run.release())).toEqual(["cleaned", "cleaned", "cleaned"]);
  expect(readdirSync(temporary)).toEqual([]);
});

test("releasing a run that still goes on cancels it", async () => {
  const run = await startCapture({ argv: ["sleep", "20"], fixture });
  expect(statuses(await run.release())).toEqual(["cleaned", "cleaned", "cleaned"]);
  await expect(run.finish()).rejects.toMatchObject({ code: "cancelled" });
});

test("a failure in cleanup hides neither the cause nor what was seen", async () => {
  const cause = new Error("cannot resize");
  vi.spyOn(Workspace.prototype, "remove").mockRejectedValueOnce(new Error("busy"));
  const watched = await watchedBackend((child) => {
    vi.spyOn(child, "resize").mockImplementation(() => {
      throw cause;
    });
  });
  const error = await failureOf(
    capture(
      { command: "read -p seen", fixture, steps: [{ resize: { cols: 9, rows: 9 } }] },
      { backend: watched.backend },
    ),
  );
  expect(error).toMatchObject({ code: "process_capture_failed", cause });
  expect(error.details.partialObservation.transcript.value).toBe("seen");
  expect(statuses(error.details.cleanup)).toEqual(["cleaned", "cleaned", "failed"]);
});

test("a tree that could not be checked is unverified, and the release checks again", async () => {
  const watched = await watchedBackend((child) =>
    vi.spyOn(child.tree, "terminate").mockRejectedValueOnce(new Error("no ps")),
  );
  const run = await startCapture({ argv: ["true"] }, { backend: watched.backend });
  expect((await run.finish()).cleanup.processTree).toEqual({
    status: "unverified",
    reason: expect.stringContaining("no ps"),
  });
  expect((await run.release()).processTree.status).toBe("cleaned");
});

test("a program that cannot be launched fails with its cause, and every part says why it is missing", async () => {
  const { code, cause, details } = await failureOf(capture({ argv: ["no-such-program"], fixture }));
  expect([code, cause.code]).toEqual(["process_capture_failed", "ENOENT"]);
  expect(details.partialObservation.frames).toEqual({ status: "unavailable", reason: "the program was never started" });
  expect(statuses(details.cleanup)).toEqual(["not_required", "not_required", "cleaned"]);
  expect(readdirSync(temporary)).toEqual([]);
});

test.each(["before the start", "while the fixture is copied", "while approval is awaited"])(
  "cancelling %s starts nothing",
  async (when) => {
    const controller = new AbortController();
    const mark = join(fixture, "mark");
    const approve = () => new Promise(() => controller.abort());
    if (when === "before the start") controller.abort();
    const prepare = Workspace.prototype.prepare;
    vi.spyOn(Workspace.prototype, "prepare").mockImplementation(function (...args) {
      if (when === "while the fixture is copied") queueMicrotask(() => controller.abort());
      return prepare.apply(this, args);
    });
    const error = await failureOf(
      capture({ argv: ["touch", mark], fixture }, { signal: controller.signal, policy: { ask: "always" }, approve }),
    );
    expect([error.code, existsSync(mark), readdirSync(temporary)]).toEqual(["cancelled", false, []]);
  },
);

test("a missing fixture is named", async () => {
  await expect(capture({ argv: ["true"], fixture: join(fixture, "absent") })).rejects.toThrow(
    /fixture .*absent does not exist/,
  );
});

test("leftovers are recorded, and then stopped", async () => {
  const watched = await watchedBackend();
  const { processes } = await capture({ command: "trap '' HUP; sleep 20 &" }, { backend: watched.backend });
  expect(processes.filter(({ leftover }) => leftover).map(({ command }) => command)).toEqual(["sleep 20"]);
  expect(watched.child.tree.members()).toEqual([]);
});
