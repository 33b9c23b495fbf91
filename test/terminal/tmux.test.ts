import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { loadBackend } from "../../src/process/load.js";
import { newMark } from "../../src/process/mark.js";
import { Emulator } from "../../src/terminal/emulator.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

const TEXT = Array.from({ length: 60 }, (_, n) => `${n}\t日本語 é 🐙 ${"wrap ".repeat(n % 5 === 0 ? 12 : 1)}\n`).join(
  "",
);

/** Each has its command, what is typed once `ready` shows, and what shows when it is done. */
const PROGRAMS = {
  cat: {
    command: "cat text; printf 'ready\\e[3A\\e[2K\\e[1mover\\e[5;30Hdone'; read x",
    ready: "done",
    keys: "",
    done: "done",
  },
  less: { command: "less text", ready: "text", keys: "G", done: "(END)" },
  vim: {
    command: "vim -u NONE -N -n -i NONE -c 'set number' text",
    ready: "日本語",
    keys: "30Gdd:split\rOdone",
    done: "done",
  },
  python3: { command: "python3 -q", ready: ">>>", keys: "print('do' + 'ne' * 40)\r", done: "donene" },
};

for (const [program, { command, ready, keys, done }] of Object.entries(PROGRAMS)) {
  testWith("tmux", program)(`the screen of ${program} is the one that tmux shows`, async () => {
    const cwd = scratch({ text: TEXT });
    const env = { PATH: process.env.PATH, HOME: cwd, LANG: "C.UTF-8", TERM: "xterm-256color" };
    const tmux = (...args) =>
      execFileSync("tmux", ["-S", join(cwd, "socket"), "-f", "/dev/null", ...args], { cwd, env, encoding: "utf8" });
    tmux("new-session", "-d", "-x", "50", "-y", "14", "sh", "-c", command);
    onTestFinished(() => tmux("kill-server"));

    const emulator = new Emulator({ cols: 50, rows: 14, reply: (bytes) => child.write(bytes) });
    const request = {
      argv: ["sh", "-c", command],
      env,
      cwd,
      mark: newMark(),
      io: { kind: "terminal", cols: 50, rows: 14 },
    };
    const child = (await loadBackend()).launch(request, { output: (chunk) => emulator.write(chunk), exit() {} });
    onTestFinished(() => child.tree.terminate(0).then(() => child.close()));

    const ours = () => {
      const { lines, cursor, alternate } = emulator.screen({ spans: () => [] });
      return `${lines.join("\n")}\n${cursor.x},${cursor.y},${Number(alternate)}\n`;
    };
    const theirs = () => tmux("capture-pane", "-p", ";", "display", "-p", "#{cursor_x},#{cursor_y},#{alternate_on}");
    for (const screen of [ours, theirs]) await expect.poll(screen).toContain(ready);
    child.write(Buffer.from(keys));
    tmux("send-keys", "-l", keys);
    for (const screen of [ours, theirs]) await expect.poll(screen).toContain(done);
    await vi.waitFor(() => expect(ours()).toBe(theirs()), { timeout: 10_000 });
  });
}
