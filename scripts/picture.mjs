// Draws the README's picture: a real bash session that uses the CLI, on a terminal of Hawser's own.
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { connect } from "../dist/index.js";

const dir = mkdtempSync(join(tmpdir(), "hawser-picture-"));
symlinkSync(resolve("dist/cli/hawser.cjs"), join(dir, "hawser"));
writeFileSync(join(dir, "server.cjs"), 'require("http").createServer().listen(5173, "127.0.0.1");');
const env = { HAWSER_HOME: join(dir, "state"), PATH: `${dir}:${process.env.PATH}`, HISTFILE: "", FORCE_COLOR: "1" };

const hawser = await connect({ stateDir: join(dir, "outer"), root: dir });
const command = "PS1='\\[\\e[1;34m\\]$\\[\\e[0m\\] ' exec bash --norc -i";
const shell = hawser.job((await hawser.exec({ command, env, pty: true, cols: 120, rows: 20 })).jobId);
const type = async (data) => (await shell.submit({ data, waitMs: 30_000 })).output;
const idIn = (output) => /Job (\w+)/.exec(output)[1].slice(0, 4);

const server = idIn(await type("hawser exec --background --until-port 5173 'node server.cjs'"));
const python = idIn(await type("hawser exec --pty 'python3 -q'"));
await type(`hawser submit ${python} '6 * 7'`);
await type(`hawser exec --timeout-sec 1 "trap 'exit 0' TERM; sleep 60 & wait"`);
await type(`hawser kill ${server}`);
await type("hawser list");
writeFileSync("docs/hawser.png", Buffer.from((await shell.screen({ image: true })).image, "base64"));

await shell.kill();
await hawser.close();
// A keeper leaves when its state directory goes.
rmSync(dir, { recursive: true });
