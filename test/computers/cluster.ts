import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";

export const ADDRESS = "http://127.0.0.1:4646";

const SERVER = { enabled: true, bootstrap_expect: 1, min_heartbeat_ttl: "2s", heartbeat_grace: "8s" };

/** It has room for two jobs of 500 MHz. */
const CLIENT = {
  enabled: true,
  network_interface: "lo",
  cpu_total_compute: 1000,
  memory_total_mb: 2048,
  gc_disk_usage_threshold: 100,
  options: {
    "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
    "driver.allowlist": "raw_exec",
    "driver.raw_exec.enable": "1",
  },
};

export async function nomadApi(path) {
  return (await fetch(`${ADDRESS}/v1/${path}`)).json();
}

/** One server and two clients. */
export async function startCluster(dir, env) {
  startAgent(dir, env, "server", 4646, { server: SERVER });
  await until(() => nomadApi("nodes").then(Array.isArray));
  const client = { ...CLIENT, servers: ["127.0.0.1:4647"] };
  const one = startAgent(dir, env, "one", 4656, { client });
  const two = startAgent(dir, env, "two", 4666, { client });
  await until(async () => (await nomadApi("nodes")).filter(({ Status }) => Status === "ready").length === 2);
  return { one, two };
}

/** One agent that wants a token and a client certificate. Gives the variables that reach it. */
export async function startGuardedAgent(dir, env) {
  const variables = {
    NOMAD_ADDR: "https://127.0.0.1:4676",
    NOMAD_CACERT: join(dir, "nomad-agent-ca.pem"),
    NOMAD_CLIENT_CERT: join(dir, "global-cli-nomad.pem"),
    NOMAD_CLIENT_KEY: join(dir, "global-cli-nomad-key.pem"),
  };
  const nomad = (args) =>
    execFileSync("nomad", args.split(" "), { cwd: dir, env: { ...env, ...variables }, stdio: "pipe" });
  for (const args of ["ca create", "cert create -server", "cert create -cli"]) nomad(`tls ${args}`);
  const tls = {
    http: true,
    verify_https_client: true,
    ca_file: variables.NOMAD_CACERT,
    cert_file: join(dir, "global-server-nomad.pem"),
    key_file: join(dir, "global-server-nomad-key.pem"),
  };
  startAgent(dir, env, "guarded", 4676, { server: SERVER, client: CLIENT, tls, acl: { enabled: true } });
  const { SecretID } = await until(async () => JSON.parse(nomad("acl bootstrap -json")));
  return { ...variables, NOMAD_TOKEN: SecretID };
}

/** It ends with its pid namespace. */
function startAgent(dir, env, name, port, role) {
  if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("Nomad may only start where loopback is all.");
  const config = {
    name,
    data_dir: join(dir, name),
    bind_addr: "127.0.0.1",
    advertise: { http: "127.0.0.1", rpc: "127.0.0.1", serf: "127.0.0.1" },
    ports: { http: port, rpc: port + 1, serf: port + 2 },
    disable_update_check: true,
    consul: { auto_advertise: false, server_auto_join: false, client_auto_join: false },
    ...role,
  };
  mkdirSync(config.data_dir);
  writeFileSync(join(dir, `${name}.json`), JSON.stringify(config));
  const log = openSync(join(dir, `${name}.log`), "w");
  return spawn("nomad", ["agent", "-config", join(dir, `${name}.json`)], { env, stdio: ["ignore", log, log] });
}

function until(holds) {
  return vi.waitUntil(() => holds().catch(() => false), { timeout: 90_000, interval: 200 });
}
