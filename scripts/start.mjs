// npm start: a short tour with real jobs. With arguments, it is the CLI.
import { once } from "node:events";
import { createServer } from "node:net";
import { connect, renderResult } from "../dist/index.js";

if (process.argv.length > 2) {
  // npm runs scripts in the package's directory, and this is where the user was.
  process.chdir(process.env.INIT_CWD ?? ".");
  await import("../dist/cli/hawser.cjs");
} else {
  await tour();
}

async function tour() {
  const hawser = await connect({ scope: "hawser tour" });
  const step = async (title, call) => {
    const result = await call;
    console.log(`\n# ${title}\n${renderResult(result)}`);
    return result;
  };

  const env = { DEMO_TOKEN: "fake-7c1e90-0b2d" };
  await step(
    "A command that prints a secret, and fails",
    hawser.exec({ command: 'echo "token: $DEMO_TOKEN"; exit 3', env }),
  );

  const port = await freePort();
  const serve = `http.createServer((_, response) => response.end("hello\\n")).listen(${port}, "127.0.0.1")`;
  const server = await step(
    `A server, awaited on port ${port}`,
    hawser.exec({ command: `node -e '${serve}'`, background: true, untilPort: port, timeoutSec: 60 }),
  );
  console.log(`It answers: ${await (await fetch(`http://127.0.0.1:${port}`)).text()}`.trimEnd());

  const repl = await step(
    "A REPL, handed back at its prompt",
    hawser.exec({ command: "node", pty: true, env: { NODE_REPL_HISTORY: "" } }),
  );
  await step("One call types a line and gets the answer", hawser.job(repl.jobId).submit({ data: "6 * 7" }));
  await hawser.job(repl.jobId).remove();

  await step("Killing the server ends its whole process tree", hawser.job(server.jobId).kill());
  console.log("\nNext: npm start -- --help");
  await hawser.close();
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
