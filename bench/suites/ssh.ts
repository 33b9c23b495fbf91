import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { stopKeeper } from "../../src/client/keeper-control.js";
import { connect } from "../../src/index.js";
import { installHawser } from "../../test/computers/install.js";
import { startSshd } from "../../test/computers/sshd.js";
import { type Row, race } from "../measure.js";

function expectHi(output: string | undefined): void {
  if (output !== "hi\n") throw new Error(`Expected hi, and got ${JSON.stringify(output)}.`);
}

export default async function* (): AsyncIterable<Row> {
  const dir = mkdtempSync(join(tmpdir(), "hawser-bench-"));
  const PATH = `${installHawser(dir)}:${dirname(process.execPath)}:/usr/bin:/bin`;
  const sshd = await startSshd("/usr/sbin/sshd", dir, { HOME: dir, PATH });
  const { args, ssh: host } = sshd.computer;
  const ssh = (options: string[], ...command: string[]) =>
    promisify(execFile)("ssh", [...args, ...options, host, ...command]);
  const shared = ["ControlMaster=auto", `ControlPath=${dir}/master`, "ControlPersist=60"].flatMap((it) => ["-o", it]);
  const client = await connect({ stateDir: join(dir, "near"), computers: { far: sshd.computer } });

  const work = "`echo hi` over ssh";
  const hawser = async () => expectHi((await client.exec({ command: "echo hi", computer: "far" })).output);
  const peerWith = (options: string[]) => async () => expectHi((await ssh(options, "echo hi")).stdout);
  try {
    yield await race({ work, hawser, peer: peerWith([]), peerName: "a fresh ssh", atMost: 0.1, rounds: 30 });
    yield await race({ work, hawser, peer: peerWith(shared), peerName: "ControlMaster", rounds: 300 });
  } finally {
    await ssh([...shared, "-O", "exit"]).catch(() => {});
    await client.close();
    for (const state of ["near", ".hawser"]) await stopKeeper(join(dir, state), true);
    sshd.stop();
    rmSync(dir, { recursive: true });
  }
}
