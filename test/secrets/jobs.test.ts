import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { execVia } from "../keeper/support.js";
import { CLI, connected, world } from "../support/hawser.js";
import { start } from "../support/jobs.js";
import { testWith } from "../support/programs.js";
import { scratch } from "../support/scratch.js";
import { everythingStored } from "../support/stored.js";
import { PASSWORD } from "./samples.js";

const FILE = `PORT=80\nDB_PASSWORD=${PASSWORD}\nURL=postgres://app:8sHn3YcE6uJf@db/main\n`;
const REFUSED = {
  code: "denied",
  message: expect.stringMatching(/is not the real value.*edit only the text around it/),
};

async function afterReading(options) {
  const workdir = scratch();
  const file = join(workdir, ".env");
  writeFileSync(file, FILE);
  const place = await connected(options);
  const read = await place.hawser.exec({ command: "cat .env", workdir });
  return { ...place, workdir, file, read, writeBack: `cat > .env <<'E'\n${read.output.replace("80", "81")}E` };
}

test("a printed .env file is masked in the result and on disk, and the result says once what the marker means", async () => {
  const { read, stateDir, hawser } = await afterReading();
  expect(read.output).toBe(
    "PORT=80\nDB_PASSWORD=[REDACTED:secret]\nURL=postgres://app:[REDACTED:url-password]@db/main\n",
  );
  expect(read.note.match(/Never write the marker back/g)).toHaveLength(1);
  expect(read.masked).toBe(true);
  expect(everythingStored(stateDir)).not.toContain(PASSWORD);
  expect((await hawser.job(read.jobId).log({ offset: 1, limit: 1 })).note).toBeUndefined();
});

test("writing a masked file back is refused, by command, argument, variable and input", async () => {
  const { hawser, workdir, file, read, writeBack } = await afterReading();
  for (const params of [
    { command: writeBack },
    { command: "cat > .env", stdin: read.output },
    { argv: ["sed", "-i", "2c DB_PASSWORD=[REDACTED:secret]", ".env"] },
    { command: "env > .env", env: { DB_PASSWORD: "[REDACTED:secret]" } },
  ]) {
    await expect(hawser.exec({ ...params, workdir })).rejects.toMatchObject(REFUSED);
  }
  const appending = await start(hawser, `cat >> ${file}`);
  await expect(appending.write({ data: read.output })).rejects.toMatchObject(REFUSED);
  await expect(appending.sendKeys({ literal: read.output })).rejects.toMatchObject(REFUSED);
  await hawser.exec({ command: "sed -i.old s/80/81/ .env", workdir });
  expect(readFileSync(file, "utf8")).toBe(FILE.replace("80", "81"));
});

test("it is still refused after the keeper has restarted", async () => {
  const { hawser, stateDir, workdir, writeBack } = await afterReading();
  await stopKeeper(stateDir, true);
  await expect(hawser.exec({ command: writeBack, workdir })).rejects.toMatchObject(REFUSED);
});

test("what a running job has shown is refused too", async () => {
  const { hawser } = await connected();
  const { output } = await hawser.exec({
    command: "echo token=$T; cat",
    env: { T: PASSWORD },
    pty: true,
    untilOutput: "token",
  });
  await expect(hawser.exec({ command: `echo '${output}'` })).rejects.toMatchObject(REFUSED);
});

test("a marker in another place, or one that hid nothing, is let through", async () => {
  const { hawser, workdir } = await afterReading();
  expect((await hawser.exec({ command: "grep -cF '[REDACTED:secret]' .env", workdir })).output).toBe("0\n");
  for (const _ of [1, 2]) {
    const result = await hawser.exec({ command: "echo shown as [REDACTED:env]" });
    expect([result.output, result.note]).toEqual(["shown as [REDACTED:env]\n", undefined]);
  }
});

test.for([
  `API_TOKEN=$'Vt7rKq2m\\x58w9zLb4d' printenv API_TOKEN`,
  `API_TOKEN="Vt7r"'Kq2mXw9zLb4d' printenv API_TOKEN`,
  `echo curl -u me:${PASSWORD} --password=${PASSWORD} 'https://example.org/?access_token=${PASSWORD}'`,
  `echo https://${PASSWORD}${PASSWORD}:x-oauth-basic@example.org`,
])("the secret of %s is in neither the output nor the stored command", async (command) => {
  const { hawser, stateDir } = await connected();
  const result = await hawser.exec({ command });
  expect(result.output).toContain("[REDACTED:");
  expect(JSON.stringify([result, await hawser.list()]) + everythingStored(stateDir)).not.toMatch(/Vt7r|w9zLb4d/);
});

test("an everyday word that a command assigns is masked only beside its name", async () => {
  const { hawser } = await connected();
  const { output } = await hawser.exec({
    command: "PGPASSWORD=postgres sh -c 'echo /var/lib/postgresql; env | grep ^PGPASSWORD'",
  });
  expect(output).toBe("/var/lib/postgresql\nPGPASSWORD=[REDACTED:env]\n");
});

test("only the host can have a value shown", async () => {
  const { read, hawser } = await afterReading({ redact: { except: ["DB_PASSWORD"] } });
  expect(read.output).toBe(FILE.replace("8sHn3YcE6uJf", "[REDACTED:url-password]"));
  const assigning = await hawser.exec({ command: `DB_PASSWORD=${PASSWORD} printenv DB_PASSWORD` });
  expect(assigning.output).toBe(`${PASSWORD}\n`);
  await expect(hawser.exec({ command: "true", redact: false })).rejects.toMatchObject({ code: "invalid_params" });
});

testWith("bwrap")("writing back is refused in direct mode, where each call is a new process", async () => {
  const place = world({ ".env": FILE });
  mkdirSync(place.stateDir, { recursive: true, mode: 0o700 });
  place.env.TMPDIR = scratch();
  const binds = [place.dir, place.env.TMPDIR].flatMap((dir) => ["--bind", dir, dir]);
  const cli = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", ...binds, process.execPath, CLI];
  const read = await execVia(place, cli, "cat .env");
  expect(read).toMatchObject({ direct: true, note: expect.stringContaining("Never write the marker back") });
  expect(await execVia(place, cli, `cat > .env <<'E'\n${read.output}E`)).toMatchObject({ error: REFUSED });
  expect(readFileSync(join(place.dir, ".env"), "utf8")).toBe(FILE);
});
