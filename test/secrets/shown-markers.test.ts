import { expect, test } from "vitest";
import { ShownMarkers } from "../../src/secrets/shown-markers.js";

function afterShowing(text) {
  const shown = new ShownMarkers();
  shown.add(text, () => true);
  return shown;
}

test.for([
  ["URL=pg://app:[REDACTED:url-password]@db\n", "cat > .env <<E\nURL=pg://app:[REDACTED:url-password]@other\nE"],
  ['  "token": "[REDACTED:secret]",\n', String.raw`echo "{\"token\":\"[REDACTED:secret]\"}" > a.json`],
  [".env:3:DB_PASSWORD=[REDACTED:secret]\n", "DB_PASSWORD='[REDACTED:secret]' ./migrate"],
  ["     1\t[REDACTED:private-key]\n", "cat > id <<E\n[REDACTED:private-key]\nE"],
  ["A=1\nB=[REDACTED:env]\n", String.raw`printf 'A=1\nB=[REDACTED:env]\n' > f`],
  ["pw=[REDACTED]**** \n", "pw=[REDACTED]****"],
])("after %j, what repeats the marker in its place is refused", ([output, command]) => {
  expect(afterShowing(output).refusal(command)).toMatch(/is not the real value/);
});

test.for([
  "grep -rnF '[REDACTED:secret]' .",
  "echo 'Secrets are shown as [REDACTED:secret].' >> README.md",
  "echo DB_PASSWORD=new",
])("a marker in another place is let through: %s", (command) => {
  expect(afterShowing("DB_PASSWORD=[REDACTED:secret]\n").refusal(command)).toBeUndefined();
});

test("a marker that a program printed itself does not count", () => {
  const shown = new ShownMarkers();
  expect(shown.add("a=[REDACTED:env]", () => false)).toBe(false);
  expect(shown.refusal("a=[REDACTED:env]")).toBeUndefined();
});

test("only the latest places are kept", () => {
  const shown = afterShowing(Array.from({ length: 5000 }, (_, n) => `a${n}=[REDACTED:env]\n`).join(""));
  expect(shown.refusal("a0=[REDACTED:env]")).toBeUndefined();
  expect(shown.refusal("a4999=[REDACTED:env]")).toBeDefined();
});
