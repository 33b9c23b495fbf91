import type { Environment } from "../process/backend.js";
import type { NomadComputer } from "../settings/settings.js";
import { askNomad } from "./nomad-api.js";
import { installHint } from "./transport.js";

type Cluster = NomadComputer["nomad"];

const TASK = "keeper";
const DAY_NS = 24 * 60 * 60 * 1e9;

/** The parts of Nomad's answers that are read here. */
interface AllocationStub {
  ID: string;
  CreateIndex: number;
  ClientStatus: string;
  NodeName: string;
  TaskStates?: Record<string, { State: string; Events?: { DisplayMessage: string; ExitCode: number }[] }>;
}

interface Evaluation {
  ModifyIndex: number;
  FailedTGAllocs?: Record<string, Shortfall>;
}

interface Shortfall {
  DimensionExhausted?: Record<string, number>;
  ConstraintFiltered?: Record<string, number>;
  QuotaExhausted?: string[];
}

export type Placement =
  { state: "running"; id: string } | { state: "waiting"; reason: string; blocked: boolean; index: number };

/** The allocation has ended or is lost, and with it its keeper. */
export class AllocationGone extends Error {}

/** Fixes what Nomad's variables say now, so that a later caller with other ones still finds the job. */
export function pinCluster(cluster: Cluster, env: Environment): Cluster {
  return {
    address: env.NOMAD_ADDR || "http://127.0.0.1:4646",
    namespace: env.NOMAD_NAMESPACE || "default",
    region: env.NOMAD_REGION ?? "",
    ...cluster,
  };
}

/** One Nomad batch job, whose only task keeps a keeper for one job of Hawser's. */
export class Allocation {
  readonly #cluster: Cluster;
  readonly #id: string;
  readonly #callerEnv: () => Environment;

  constructor(cluster: Cluster, jobId: string, callerEnv: () => Environment) {
    this.#cluster = cluster;
    this.#id = `hawser-${jobId}`;
    this.#callerEnv = callerEnv;
  }

  async submit(): Promise<void> {
    const { cpu = 500, memoryMb = 512, driver = "raw_exec", config, datacenters, nodePool } = this.#cluster;
    const [command, ...args] = this.#hawser("bridge --hold");
    const task = {
      Name: TASK,
      Driver: driver,
      Config: { ...config, command, args },
      Env: { HAWSER_HOME: "${NOMAD_TASK_DIR}/hawser" },
      Resources: { CPU: cpu, MemoryMB: memoryMb },
    };
    const group = {
      Name: TASK,
      Tasks: [task],
      RestartPolicy: { Attempts: 0, Mode: "fail" },
      ReschedulePolicy: { Attempts: 0, Unlimited: false },
      // Nomad replaces an allocation that it calls lost whatever the policies say, but not one that it calls unknown.
      Disconnect: { Replace: false, LostAfter: DAY_NS },
    };
    const Job = { ID: this.#id, Type: "batch", Datacenters: datacenters, NodePool: nodePool, TaskGroups: [group] };
    await askNomad(this.#env, "jobs", { method: "POST", body: { Job } });
  }

  /** Where it stands: at once, or once it has changed since the answer with the index `after`. */
  async look(after?: number): Promise<Placement> {
    const path = `job/${this.#id}`;
    const { value = [], index } = await askNomad<AllocationStub[]>(this.#env, `${path}/allocations`, { after });
    // Only the first one ever gets the launch, whatever Nomad may start in its place.
    const [first] = value.sort((a, b) => a.CreateIndex - b.CreateIndex);
    if (first?.ClientStatus === "running" && first.TaskStates?.[TASK]?.State === "running") {
      return { state: "running", id: first.ID };
    }
    if (first && !["pending", "running"].includes(first.ClientStatus)) throw new AllocationGone(whyGone(first));
    if (first) return { state: "waiting", reason: `Nomad is starting it on ${first.NodeName}.`, blocked: false, index };

    const { value: job } = await askNomad<{ Stop: boolean }>(this.#env, path);
    if (!job || job.Stop) throw new AllocationGone(`The Nomad job ${this.#id} was stopped.`);
    const { value: evaluations = [] } = await askNomad<Evaluation[]>(this.#env, `${path}/evaluations`);
    const failed = evaluations.filter((it) => it.FailedTGAllocs).sort((a, b) => b.ModifyIndex - a.ModifyIndex);
    const shortfall = failed[0]?.FailedTGAllocs?.[TASK];
    if (shortfall) return { state: "waiting", reason: whyQueued(shortfall), blocked: true, index };
    return { state: "waiting", reason: "Nomad has not placed it yet.", blocked: false, index: 0 };
  }

  /** The command that reaches its keeper. */
  async bridge(): Promise<string[]> {
    const placement = await this.look();
    if (placement.state === "waiting") throw new Error(placement.reason);
    const { address, namespace, region } = this.#cluster;
    const where = [`-address=${address}`, `-namespace=${namespace}`, `-region=${region}`, `-task=${TASK}`];
    return ["nomad", "alloc", "exec", ...where, "-i", "-t=false", "-e=none", placement.id, ...this.#hawser("bridge")];
  }

  async release(): Promise<void> {
    await askNomad(this.#env, `job/${this.#id}`, { method: "DELETE" });
  }

  get #env(): Environment {
    const { address = "", namespace = "", region = "" } = this.#cluster;
    return { ...this.#callerEnv(), NOMAD_ADDR: address, NOMAD_NAMESPACE: namespace, NOMAD_REGION: region };
  }

  #hawser(args: string): string[] {
    return ["/bin/sh", "-c", `exec ${this.#cluster.hawser ?? "hawser"} ${args}`];
  }
}

function whyGone({ ID, ClientStatus, NodeName, TaskStates }: AllocationStub): string {
  const events = TaskStates?.[TASK]?.Events ?? [];
  const last = ClientStatus === "failed" ? events.slice(-2).map(({ DisplayMessage }) => ` ${DisplayMessage}.`) : [];
  const hint = events.some(({ ExitCode }) => ExitCode === 127) ? ` ${installHint()}` : "";
  return `Its Nomad allocation ${ID.slice(0, 8)} on ${NodeName} is ${ClientStatus}.${last.join("")}${hint}`;
}

function whyQueued({ DimensionExhausted, ConstraintFiltered, QuotaExhausted }: Shortfall): string {
  const nodes = (count: number): string => (count === 1 ? "1 node" : `${count} nodes`);
  const reasons = [
    ...Object.entries(DimensionExhausted ?? {}).map(([what, count]) => `${what} exhausted on ${nodes(count)}`),
    ...Object.entries(ConstraintFiltered ?? {}).map(([what, count]) => `"${what}" rules out ${nodes(count)}`),
    ...(QuotaExhausted ?? []).map((what) => `quota: ${what}`),
  ];
  return `Nomad has queued it: ${reasons.join("; ") || "no node is eligible"}.`;
}
