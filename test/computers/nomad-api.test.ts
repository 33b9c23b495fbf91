import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { askNomad, Unanswered } from "../../src/computers/nomad-api.js";

test.each([
  [500, true],
  [504, true],
  [400, false],
  [403, false],
])("a submission that is answered with %d may have been taken: %s", async (status, uncertain) => {
  const server = createServer((_, response) => response.writeHead(status).end("no")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const env = { NOMAD_ADDR: `http://127.0.0.1:${server.address().port}` };
  const error = await askNomad(env, "jobs", { method: "POST", body: {} }).catch((failure) => failure);
  expect([error.message.includes(`${status} no`), error instanceof Unanswered]).toEqual([true, uncertain]);
});
