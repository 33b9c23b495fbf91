import { expect, test } from "vitest";
import { atOnce } from "../../src/protocol/slices.js";
import { placementsIn, repeatedMarker } from "../../src/secrets/markers.js";

const repeated = (sent, shown) => atOnce(repeatedMarker(atOnce(placementsIn([sent])), [shown]));

test.for([
  ["URL=pg://app:[REDACTED:url-password]@db\n", "cat > .env <<E\nURL=pg://app:[REDACTED:url-password]@other\nE"],
  ['  "token": "[REDACTED:secret]",\n', String.raw`echo "{\"token\":\"[REDACTED:secret]\"}" > a.json`],
  [".env:3:DB_PASSWORD=[REDACTED:secret]\n", "DB_PASSWORD='[REDACTED:secret]' ./migrate"],
  ["     1\t[REDACTED:private-key]\n", "cat > id <<E\n[REDACTED:private-key]\nE"],
  ["A=1\nB=[REDACTED:env]\n", String.raw`printf 'A=1\nB=[REDACTED:env]\n' > f`],
  ["pw=[REDACTED:secret]\n", "pw=[REDACTED]****"],
  ["pw=[REDACTED:secret]\n", String.raw`sed -i 's/^pw=.*/pw=\[REDACTED:secret\]/' .env`],
])("after %j, the marker is known again in a command", ([output, command]) => {
  expect(repeated(command, output)).toBeDefined();
});

test.for([
  "grep -rnF '[REDACTED:secret]' .",
  "echo 'Secrets are shown as [REDACTED:secret].' >> README.md",
  "echo DB_PASSWORD=new",
])("a marker in another place is no repeat: %s", (command) => {
  expect(repeated(command, "DB_PASSWORD=[REDACTED:secret]\n")).toBeUndefined();
});
