import { expect, test } from "vitest";
import { markerOverwrite } from "../../src/secrets/overwrite.js";

const FILE = "PORT=80\nDATABASE_URL=postgres://app:Vt7rKq2mXw9z@db/main\nNOTE=open sesame\n";
const masked = FILE.replace("Vt7rKq2mXw9z", "[REDACTED:url-password]");

test.for([
  ["the file as it was shown", FILE, masked],
  ["the file with other line endings", FILE.replaceAll("\n", "\r\n"), masked],
  ["the marker on a line that was changed", FILE, masked.replace("DATABASE_URL=postgres://app", "URL=pg://web")],
  ["a marker for a value that only the job knew", FILE, FILE.replace("open sesame", "[REDACTED:value]")],
  ["a marker that is the whole file", "open sesame\n", "[REDACTED:env]\n"],
  ["a marker as a screen shows it", FILE, FILE.replace("Vt7rKq2mXw9z", "[REDACTED]**")],
])("refuses to write %s", ([, present, written]) => {
  expect(markerOverwrite(present, written)).toMatch(/REDACTED.*is not the real value.*edit only the text around it/);
});

test.for([
  ["a change with no marker", FILE, "PORT=81\n"],
  ["a new file about markers", "", "Secrets become [REDACTED:env].\n"],
  ["a marker beside a secret that stays", FILE, `${FILE}# shown as [REDACTED:url-password]\n`],
  ["a marker that the file had before", `a\n${masked}`, `b\n${masked}`],
])("lets %s be written", ([, present, written]) => {
  expect(markerOverwrite(present, written)).toBeUndefined();
});
