import { join } from "node:path";
import { expect, test } from "vitest";
import { refusalOf } from "../../src/shim/file-writes.js";
import { scratch } from "../support/scratch.js";
import { launch, setUp } from "../support/user.js";

const REAL = "DB_PASSWORD=Vt7rKq2mXw9zLb4d";
const SHOWN = "DB_PASSWORD=[REDACTED:password]";
const FILES = { ".env": `${REAL}\nPORT=1\n` };
const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`;

test.each([
  ["a whole file", { file_path: ".env", content: `${SHOWN}\nPORT=2\n` }],
  ["an edit", { filePath: ".env", oldString: REAL, newString: SHOWN }],
  [
    "an edit that matches loosely",
    { file_path: ".env", old_string: `${SHOWN}\nPORT=1`, new_string: `${SHOWN}\nPORT=2` },
  ],
  [
    "one of several edits",
    {
      path: ".env",
      edits: [
        { oldText: "1", newText: "2" },
        { oldText: REAL, newText: SHOWN },
      ],
    },
  ],
  ["a patch that updates", { command: patch(`*** Update File: .env\n@@\n-${REAL}\n+${SHOWN}`) }],
  ["a patch that adds the file anew", { patchText: patch(`*** Add File: .env\n+${SHOWN}`) }],
])("a marker in a secret's place is refused in %s", (_, input) => {
  expect(refusalOf({ tool_input: input, cwd: scratch(FILES) })).toContain("is not the real value");
});

test.each([
  ["a new file", { file_path: "notes.md", content: `The log said ${SHOWN}` }],
  [
    "an edit beside the secret",
    { file_path: ".env", old_string: "PORT=1", new_string: "# shown as [REDACTED:password]" },
  ],
  ["a patch of another file", { command: patch(`*** Add File: notes.md\n+${SHOWN}`) }],
])("a marker that replaces no secret passes in %s", (_, input) => {
  expect(refusalOf({ tool_input: input, cwd: scratch(FILES) })).toBeUndefined();
});

test("the hook refuses with code 2, and otherwise says nothing, so that it approves nothing", async () => {
  const { home, env } = await setUp("claude", FILES);
  const hook = (content) => {
    const input = JSON.stringify({ cwd: home, tool_input: { file_path: ".env", content } });
    return launch([join(home, ".claude/hawser/check-write")], { env, input }).ended;
  };
  expect(await hook(SHOWN)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("holds a marker") });
  expect(await hook(REAL)).toMatchObject({ code: 0, stdout: "", stderr: "" });
});
