import { expect, test } from "vitest";
import { scratch } from "../support/scratch.js";
import { describeBackends, OPEN_STDIN } from "./harness.js";

describeBackends((start) => {
  test.each([
    ["a heredoc", "cat <<'END'\n$HOME `x`\nEND", "$HOME `x`\n"],
    ["an exclamation mark", 'echo "go! now"', "go! now\n"],
    ["a closing comment", "echo hi # done", "hi\n"],
    ["a leading dash", "-x 2> /dev/null; echo $?", "127\n"],
  ])("runs a script with %s unchanged", async (_, script, output) => {
    expect(await start(script).exited).toEqual({ code: 0, output });
  });

  test("runs a script that is too long for one argument", async () => {
    // macOS allows 1 MiB for all arguments and the environment together.
    const text = "a🐙'\"$\\\n".repeat(process.platform === "linux" ? 104_000 : 50_000);
    const { output } = await start(`echo $# $0; cat <<'END'\n${text}END`, { env: { LANG: "C" } }).exited;
    expect(output === `0 bash\n${text}`).toBe(true);
  });

  test("reads no profile, also under ssh or with a socket for stdin", async () => {
    const HOME = scratch({ ".bashrc": "echo rc", ".bash_profile": "echo profile", ".profile": "echo profile" });
    const { exited } = start("echo hi", { io: OPEN_STDIN, env: { HOME, SSH_CLIENT: "::1 1 22" } });
    expect((await exited).output).toBe("hi\n");
  });
});
