import { readdirSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { capture } from "../../src/capture/index.js";
import { summarize } from "../../src/capture/summary.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { failureOf, withOwnStateDir } from "./support.js";

withOwnStateDir();

test("a capture holds frames, screens, interactions, processes and files, and a journal that orders them", async () => {
  const fixture = scratch({ gone: "old\n", kept: "same\n", edited: "one\n" });
  const result = await capture({
    command: 'read -p "Name: " name; echo "Hi $name"; rm gone; echo two >> edited; pwd > made; read; stty size; exit 3',
    fixture,
    steps: [
      { waitFor: "Name:" },
      { submit: "Ada" },
      { checkpoint: "greeted" },
      { resize: { cols: 40, rows: 10 } },
      { keys: ["Enter"] },
    ],
  });
  expect(result).toMatchObject({
    schemaVersion: 2,
    exit: { reason: "exit", code: 3 },
    transcript: "Name: Ada\nHi Ada\n\n10 40\n",
  });
  expect(result.interactions.map(({ outcome }) => outcome)).toEqual(Array(5).fill("done"));
  expect(result.screens[2]).toMatchObject({
    checkpoint: "greeted",
    cursor: { x: 0, y: 2 },
    cols: 80,
    alternate: false,
  });
  expect(result.screens[2].lines.slice(0, 3)).toEqual(["Name: Ada", "Hi Ada", ""]);
  expect(result.screens.at(-1)).toMatchObject({ cols: 40, rows: 10 });
  expect(result.processes[0]).toMatchObject({ ppid: process.pid, sid: result.processes[0].pid });
  expect(result.files).toMatchObject({
    created: [{ path: "made", text: "<workdir>\n", mode: "644" }],
    deleted: [{ path: "gone" }],
    modified: [{ path: "edited", text: "one\ntwo\n", before: { text: "one\n" } }],
  });
  expect(readdirSync(fixture)).toEqual(["edited", "gone", "kept"]);
  for (const [kind, list] of Object.entries({
    frame: "frames",
    screen: "screens",
    interaction: "interactions",
    process: "processes",
  })) {
    expect(result.journal.filter((entry) => entry.kind === kind).map(({ index }) => index)).toEqual([
      ...result[list].keys(),
    ]);
  }
});

test("pids become placeholders in frames and screens, also one that no sample saw and one that is split", async () => {
  const { frames, screens } = await capture({
    command: `p=$$; printf "root \${p:0:1}"; sleep .05; echo "\${p:1}"; sh -c 'echo child $$'; echo "wrapping: $$"`,
    terminal: { cols: 13, rows: 6 },
  });
  expect(frames.map(({ data }) => data).join("")).toBe("root <pid>\r\nchild <pid>\r\nwrapping: <pid>\r\n");
  expect(frames.map(({ data, rawData }) => rawData ?? data).join("")).toMatch(/^root \d+\r\nchild \d+\r\n/);
  expect(screens.at(-1).lines.slice(0, 4)).toEqual(["root <pid>", "child <pid>", "wrapping: <pid>", ""]);
});

testWith("python3")("a port that is printed bare is known from its socket", async () => {
  const script = 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1]); input("? ")';
  const { transcript } = await capture({ argv: ["python3", "-c", script], steps: [{ submit: "" }] });
  expect(transcript).toMatch(process.platform === "linux" ? /^<port>\n/ : /^\d+\n/);
});

test("without a terminal the streams stay apart, and input ends after the last step", async () => {
  const { frames, screens, cleanup } = await capture({
    command: "cat; echo err >&2",
    terminal: false,
    steps: [{ submit: "out" }],
  });
  expect(frames.map(({ stream, data }) => [stream, data]).sort()).toEqual([
    ["stderr", "err\n"],
    ["stdout", "out\n"],
  ]);
  expect([screens, cleanup.renderer.status, cleanup.temporaryDirectory.status]).toEqual([
    [],
    "not_required",
    "not_required",
  ]);
});

test("a step waits until the program wants input", async () => {
  const { transcript } = await capture({
    command: "echo ready; sleep .4; echo still busy; read x",
    steps: [{ submit: "now" }],
  });
  expect(transcript).toBe("ready\nstill busy\nnow\n");
});

test.each([
  [[{ waitFor: "^up \\d$", signal: "SIGINT" }]],
  [[{ waitFor: "up 1" }, { signal: "SIGINT" }]],
  [[{ waitFor: "up 1" }, { signal: "SIGINT", atMs: 50 }]],
])("a program that never reads is signalled by %j", async (steps) => {
  const { exit } = await capture({ command: "echo up 1; exec sleep 20", steps });
  expect(exit).toEqual({ reason: "signal", signal: "SIGINT", code: 130 });
});

test.each([
  ["echo Nome:", "the program ended"],
  ["echo Nome:; read", "the time ran out"],
])("a waitFor that never matches fails with the screen: %s", async (command, why) => {
  const error = await failureOf(capture({ command, steps: [{ waitFor: "Name:" }], timeoutSec: 1 }));
  expect(error.code).toBe("process_capture_failed");
  expect(error.message).toBe(`Step 1 waited for "Name:", but ${why} first. The screen was:\n| Nome:`);
});

test("text that scrolls past in a flood is still found", async () => {
  const { interactions } = await capture({
    command: "yes a | head -200000; echo found; yes b | head -200000",
    steps: [{ waitFor: "found" }],
  });
  expect(interactions[0].outcome).toBe("done");
});

test("past the output budget it says what it dropped, and the last screen is still right", async () => {
  const { retention, frames, screens } = await capture({
    command: "yes line | head -50000; echo end",
    limits: { outputBytes: 600 },
  });
  expect(retention).toMatchObject({
    observedBytes: 300_005,
    retainedBytes: 600,
    retainedFrames: frames.length,
    truncated: true,
  });
  expect(retention.observedFrames).toBeGreaterThan(frames.length);
  expect(screens.at(-1).lines.slice(-3)).toEqual(["line", "end", ""]);
});

test("normalizing that overflows the budget is a resource_constraint, and the raw output survives", async () => {
  const normalize = { patterns: [{ pattern: "x", replacement: "<a long replacement>" }] };
  const error = await failureOf(capture({ command: "printf xxxxxx", normalize, limits: { outputBytes: 100 } }));
  expect(error.code).toBe("resource_constraint");
  expect(error.details.partialObservation.transcript).toEqual({ status: "available", value: "xxxxxx" });
});

test("ignore patterns match at any depth, and links are not followed", async () => {
  const { files } = await capture({
    command: "mkdir -p a/cache; touch a/cache/x a/y.log top; ln -s / root; mkfifo pipe",
    fixture: scratch(),
    ignore: ["cache/", "*.log", "/top"],
  });
  expect(files.created.map(({ path, type }) => `${type} ${path}`)).toEqual([
    "directory a",
    "other pipe",
    "symlink root",
  ]);
});

test("a watched path can be in the run's home directory", async () => {
  const { files } = await capture({ command: "echo on > ~/.rc", fixture: scratch(), watch: ["~/.rc"] });
  expect(files.created).toMatchObject([{ path: "../home/.rc", text: "on\n" }]);
});

test.each([
  [3, "files: 2 created", 0],
  [2, "files: not verified", 1],
])("with a limit of %i watched files, a directory with two gives %j", async (limit, fact, doubts) => {
  const result = await capture({ command: "touch a b", fixture: scratch(), limits: { files: limit } });
  expect([summarize(result), result.files.unverified.length]).toEqual([expect.stringContaining(fact), doubts]);
});

describe("secrets", () => {
  test("sensitive input, its echo and the caller's secrets appear nowhere", async () => {
    vi.stubEnv("DEMO_TOKEN", "fake-7c1e90-0b2d");
    vi.stubEnv("UNRELATED", "only-the-callers");
    const result = await capture({
      command:
        'read -p "Word: " w; read -e -p "Again please: "; read -s -p "Password: " p; echo $w $p $DEMO_TOKEN $API_KEY | tee out "$w"; read',
      fixture: scratch(),
      inheritEnv: ["*"],
      env: { API_KEY: "fake-own-key-1234", MODE: "test" },
      terminal: { cols: 20, rows: 12 },
      steps: [
        { submit: "hunter2-example", sensitive: true },
        { submit: "qzjx-wvkq-zzqj", sensitive: true },
        { submit: "unmarked-pw" },
        { submit: "" },
      ],
    });
    expect(JSON.stringify(result)).not.toMatch(/hunter|example|qzjx|zzqj|unmarked|fake-|7c1e90|only-the-callers/);
    expect(result.scenario.env).toEqual({ API_KEY: "[REDACTED:env]", MODE: "test" });
    expect(result.files.created.at(-1).text).toBe("[REDACTED:input] [REDACTED:input] [REDACTED:env] [REDACTED:env]\n");
  });

  test("hideEnv holds for a capture", async () => {
    vi.stubEnv("PRIVATE_NOTE", "note");
    expect((await capture({ command: "echo [$PRIVATE_NOTE]" }, { hideEnv: ["PRIVATE_*"] })).transcript).toBe("[]\n");
  });
});

describe("guards", () => {
  test("the policy in the settings file applies", async () => {
    const stateDir = scratch({ "config.json": '{"policy": {"security": "allowlist", "allow": ["pwd"]}}' });
    const workdir = scratch();
    await expect(capture({ command: "pwd && touch mark", workdir }, { stateDir })).rejects.toMatchObject({
      code: "denied",
    });
    expect(readdirSync(workdir)).toEqual([]);
    expect((await capture({ command: "pwd", workdir }, { stateDir })).transcript).toBe("<workdir>\n");
  });

  test("a host's sandbox decides what runs, and its finalizer's failure fails the capture", async () => {
    const finalize = vi.fn(() => Promise.reject(new Error("no upload")));
    const sandbox = { name: "own", prepare: ({ argv }) => ({ argv: ["env", "WHERE=inside", ...argv] }), finalize };
    const error = await failureOf(capture({ command: "echo $WHERE" }, { sandbox }));
    expect(error.message).toBe("The sandbox's finalizer failed: no upload");
    expect(error.details.partialObservation.transcript.value).toBe("inside\n");
    expect(finalize.mock.calls).toEqual([[{ exitCode: 0, timedOut: false }]]);
  });

  testWith("bwrap")("the workspace sandbox lets a program write in the fixture's copy alone", async () => {
    const outside = scratch();
    const { files } = await capture(
      { command: `touch inside ${outside}/escaped`, fixture: scratch(), normalize: { pids: false } },
      { sandbox: { name: "workspace" } },
    );
    expect([files.created.map(({ path }) => path), readdirSync(outside)]).toEqual([["inside"], []]);
  });
});
