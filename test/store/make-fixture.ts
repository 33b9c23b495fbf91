// tsx test/store/make-fixture.ts: writes a state directory of the current format. Run it once, when a format is released.
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "libsql";
import { keeperStatus } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { KIB } from "../../src/protocol/limits.js";
import { FORMAT_VERSION } from "../../src/store/format.js";

const fixture = join(import.meta.dirname, `fixtures/format-${FORMAT_VERSION}`);
mkdirSync(fixture, { recursive: true });

const stateDir = mkdtempSync(join(tmpdir(), "hawser-fixture-"));
const hawser = await connect({ stateDir, scope: "test", root: "/", retention: { logBytes: 64 * KIB } });
await hawser.exec({ command: "echo héllo", key: "greeting" }, { agentId: "agent", turnId: "turn" });
await hawser.exec({ command: "seq 20000" });
await hawser.exec({ command: "printf 'a\\033[2;3Hb'", pty: true });
await hawser.exec({ command: "true", shell: "main" });
const { pid } = await hawser.exec({ command: "echo up; exec sleep 600", background: true, untilOutput: "up" });
await hawser.exec({ command: "echo broken; exit 4", background: true });
for await (const _ of hawser.events) break;
await hawser.close();

// The keeper dies, so that the store has an unfinished job in it.
process.kill((await keeperStatus(stateDir)).pid, "SIGKILL");
process.kill(pid);
const store = new Sqlite(join(stateDir, "jobs.db"));
store.exec("PRAGMA busy_timeout = 10000");
store.prepare("VACUUM INTO ?").run([join(fixture, "jobs.db")]);
cpSync(join(stateDir, "logs"), join(fixture, "logs"), { recursive: true });
rmSync(stateDir, { recursive: true });
