import { spawn } from "node:child_process";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";

export const ADDRESS = "http://127.0.0.1:4646";

export async function nomadApi(path, method = "GET") {
  return (await fetch(`${ADDRESS}/v1/${path}`, { method })).json();
}

/** One server and two clients, each with room for two jobs of 500 MHz. They end with their pid namespace. */
export async function startCluster(dir, env) {
  if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("Nomad may only start where loopback is all.");
  const agent = (name, port, role) => {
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
  };
  const client = {
    enabled: true,
    servers: ["127.0.0.1:4647"],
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
  const server = { enabled: true, bootstrap_expect: 1, min_heartbeat_ttl: "2s", heartbeat_grace: "8s" };
  const until = (holds) => vi.waitUntil(() => holds().catch(() => false), { timeout: 90_000, interval: 200 });

  agent("server", 4646, { server });
  await until(() => nomadApi("nodes").then(Array.isArray));
  const clients = { one: agent("one", 4656, { client }), two: agent("two", 4666, { client }) };
  await until(async () => (await nomadApi("nodes")).filter(({ Status }) => Status === "ready").length === 2);
  return clients;
}
