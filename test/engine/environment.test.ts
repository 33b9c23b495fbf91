import { expect, test } from "vitest";
import { inheritedEnvironment } from "../../src/engine/environment.js";
import { OWN_TERMINAL } from "../../src/process/backend.js";
import { outcomeOf, plainBash } from "../support/bash.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";

/** Runs a command on pipes, in a repository with a fixup on top, for a user whose every editor leaves a trace. */
function git(command, { wrapped = false } = {}) {
  const own = "echo own editor; false";
  const dir = scratch({
    ".gitconfig": `[user]\nname = t\nemail = t@example.com\n[core]\neditor = "${own}"\n[sequence]\neditor = "${own}"\n`,
    "my edit": 'echo edited > "$1"',
    script: "git -c core.editor='sh \"my edit\"' commit -q --amend",
  });
  const commit = (subject) => `echo '${subject}' >> f; git add f; git commit -qm '${subject}'`;
  const history = ["git init -q", ...["root", "base", "fixup! base"].map(commit)].join("; ");
  const env = inheritedEnvironment({ HOME: dir, EDITOR: own, VISUAL: own, GIT_EDITOR: own }, [], false, wrapped);
  const { stdout } = outcomeOf(plainBash(`${history}; ${command}; echo $? $(git log --format=%s)`), dir, env);
  return stdout.trim();
}

const AMEND = "commit -q --amend";
const SQUASH = "rebase -q -i --autosquash HEAD~2";

for (const [command, expected] of [
  [`git -c core.editor='sh "my edit"' ${AMEND}`, "0 edited base root"],
  [`EDITOR='sh "my edit"' git ${AMEND}`, "0 edited base root"],
  [`VISUAL='sh "my edit"' git ${AMEND}`, "0 edited base root"],
  [`GIT_EDITOR='sh "my edit"' git ${AMEND}`, "0 edited base root"],
  ["sh script", "0 edited base root"],
  [`EDITOR=false git ${AMEND}`, "1 fixup! base base root"],
  [`git -c sequence.editor=: ${SQUASH}`, "0 base root"],
  [`git -c core.editor=true ${SQUASH}`, "0 base root"],
  [`GIT_SEQUENCE_EDITOR=: git ${SQUASH}`, "0 base root"],
  [`GIT_EDITOR=true git ${SQUASH}`, "0 base root"],
  [`EDITOR=true git ${SQUASH}`, "0 base root"],
  [`git -c sequence.editor='sed -i.old 1s/pick/reword/' -c core.editor='sh "my edit"' ${SQUASH}`, "0 edited root"],
]) {
  testWith("git")(`the editor that ${command} chooses is used`, () => {
    expect(git(`${command} >/dev/null`)).toBe(expected);
  });
}

testWith("git")("the user's own editor never opens on pipes, and their configuration reads as it is", () => {
  expect(git(`git ${AMEND}`)).toBe("0 fixup! base base root");
  expect(git(`git ${SQUASH} 2>&1 | grep -c '^Set GIT_SEQUENCE_EDITOR'`)).toBe("1\n0 fixup! base base root");
  expect(git("git config core.editor")).toMatch(/^echo own editor/);
});

testWith("git")("a wrapped job changes no editor", () => {
  expect(git(`git ${AMEND}`, { wrapped: true })).toBe("own editor\n1 fixup! base base root");
  expect(git(`git ${SQUASH}`, { wrapped: true })).toBe("own editor\n1 fixup! base base root");
});

test.for(["/dev/pts/3", "/dev/ttys003", "/dev/tty2"])("no variable points a job at its caller's %s", (device) => {
  const caller = { GPG_TTY: device, SSH_TTY: device, CONSOLE: device, SERIAL_TTY: "/dev/ttyUSB0", PORT: "/dev/pts/9" };
  for (const terminal of [false, true]) {
    const env = inheritedEnvironment(caller, [], terminal);
    expect(Object.values(env)).not.toContain(device);
    expect(env).toMatchObject({ SERIAL_TTY: "/dev/ttyUSB0", PORT: "/dev/pts/9" });
    expect(env.GPG_TTY).toBe(terminal ? OWN_TERMINAL : undefined);
  }
});
