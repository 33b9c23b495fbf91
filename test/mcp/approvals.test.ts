import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { world } from "../support/hawser.js";
import { mcpClient, WAYS } from "./support.js";

const accept = (answer) => ({ action: "accept", content: { answer } });

async function asking(options) {
  const place = world({
    "policy.json": JSON.stringify({ policy: { security: "allowlist", ask: "on-miss", allow: ["pwd", "cd"] } }),
    "sub/a": "",
  });
  return { ...place, ...(await mcpClient(place, { ...options, args: ["--config", "policy.json"] })) };
}

describe.each(WAYS)("with a client of $protocol over $transport", (way) => {
  test("the user is asked, and answers once, always or no", async () => {
    const elicit = vi.fn();
    const { call, read, dir } = await asking({ ...way, elicit });
    const append = async () => (await call("exec", { command: "echo run >> runs", env: { MODE: "x" } })).isError;
    expect((await call("exec", { command: "pwd" })).isError).toBe(false);
    expect(elicit).not.toHaveBeenCalled();

    for (const refusal of [accept("no"), { action: "decline" }, { action: "cancel" }]) {
      elicit.mockResolvedValueOnce(refusal);
      expect(await append()).toBe(true);
    }
    elicit.mockResolvedValueOnce(accept("once")).mockResolvedValueOnce(accept("always"));
    expect([await append(), await append(), await append()]).toEqual([false, false, false]);
    expect(read("runs")).toBe("run\nrun\nrun\n");
    expect(elicit).toHaveBeenCalledTimes(5);
    expect(elicit.mock.lastCall[0].message).toBe(
      `Run this command in "${dir}"?\n\n    echo run >> runs\n\nWith these variables:\n    MODE="x"\n\nYou are asked because \`echo run\` is not in the allowlist.`,
    );
  });

  test("a client that cannot ask gets a refusal", async () => {
    const { call, dir } = await asking(way);
    expect(await call("exec", { command: "touch mark" })).toMatchObject({
      isError: true,
      text: expect.stringContaining("does not support elicitation"),
    });
    expect(existsSync(join(dir, "mark"))).toBe(false);
  });
});

test("an answer counts only for what was shown", async () => {
  const elicit = vi.fn().mockResolvedValue(accept("no"));
  const { call, dir } = await asking({ elicit });
  elicit.mockImplementationOnce(async () => {
    await call("exec", { command: "cd sub", shell: "main" });
    return accept("once");
  });
  expect((await call("exec", { command: "touch mark", shell: "main" })).isError).toBe(true);
  expect(elicit.mock.calls.map(([{ message }]) => message.split('"')[1])).toEqual([dir, join(dir, "sub")]);
  expect(existsSync(join(dir, "sub/mark"))).toBe(false);
});

test("characters that could disguise a command are spelled out", async () => {
  const elicit = vi.fn().mockResolvedValue(accept("no"));
  await (await asking({ elicit })).call("exec", { command: "touch mark #\r\u001b[Kls \u202e" });
  expect(elicit.mock.lastCall[0].message).toMatch(/touch mark #\\u\{d\} *\\u\{1b\}\[Kls \\u\{202e\}/);
});
