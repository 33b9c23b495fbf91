import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";

/** Starts an sshd on a loopback port with throwaway keys in `dir`. Its logins get `env`. */
export async function startSshd(program, dir, env) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");

  for (const key of ["host", "user"])
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(dir, key)]);
  writeFileSync(join(dir, "known"), `[127.0.0.1]:${port} ${readFileSync(join(dir, "host.pub"), "utf8")}`);
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${dir}/host`,
    `AuthorizedKeysFile ${dir}/user.pub`,
    `SetEnv ${Object.entries(env)
      .map(([name, value]) => `${name}=${value}`)
      .join(" ")}`,
    ...["StrictModes no", "UsePAM no", "PasswordAuthentication no", "PidFile none"],
  ];
  writeFileSync(join(dir, "sshd_config"), `${config.join("\n")}\n`);
  // Run by root, sshd insists on the directory that its service would have made.
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });
  const options = [`UserKnownHostsFile=${dir}/known`, "IdentitiesOnly=yes"].flatMap((option) => ["-o", option]);

  const server = spawn(program, ["-D", "-e", "-f", join(dir, "sshd_config")], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  await new Promise((resolve, reject) => {
    server.stderr.on("data", (chunk) => {
      log += chunk;
      if (log.includes("Server listening")) resolve();
    });
    server.on("close", () => reject(new Error(`sshd ended: ${log}`)));
  });
  return {
    computer: { ssh: "127.0.0.1", args: ["-F", "none", "-p", String(port), "-i", join(dir, "user"), ...options] },
    logins: () => log.split("Accepted publickey").length - 1,
    stop: () => void server.kill(),
  };
}
