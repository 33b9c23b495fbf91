import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import {
  type CreateTaskParams,
  type DetailedTask,
  declaresTasksExtension,
  type TaskStore,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import type { Link } from "../client/link.js";
import { HawserError, isHawserError } from "../protocol/errors.js";
import type { JobEvent, JobRecord, JobResult } from "../protocol/results.js";
import { hasEnded, stateSentence } from "../protocol/text.js";
import { jobToolResult } from "../tools/job-tools.js";
import type { ToolResult } from "../tools/tool.js";
import { toMcp } from "./results.js";

/** A command that ends within this time is answered directly. */
const DIRECT_MS = 2000;
const POLL_MS = 1000;
/** A request about a task does not say whose it is, so it must take nobody's news. */
const OBSERVER = { observer: true };

type Input = Record<string, unknown>;

/** MCP's tasks, each of which is a job and has its id. So a task outlives this server, as the job does. */
export class JobTasks implements TaskStore {
  readonly #link: Link;
  /** News of other jobs that came with an answer which became a task. It goes out with the task's result. */
  readonly #heldEvents = new Map<string, JobEvent[]>();

  constructor(link: Link) {
    this.#link = link;
  }

  /** For one server. */
  extension(): TasksExtension {
    return new TasksExtension(this);
  }

  /** A job that the model means to work with, such as a server or a terminal, has to come back to it. */
  suits(input: Input, context: ServerContext): boolean {
    const { background, pty, name, untilOutput, untilPort, untilHttp } = input;
    const leavesItRunning = background || pty || (name ?? untilOutput ?? untilPort ?? untilHttp ?? null) !== null;
    return !leavesItRunning && declaresTasksExtension(context);
  }

  async run(
    input: Input,
    context: ServerContext,
    exec: (input: Input) => Promise<ToolResult>,
  ): Promise<CallToolResult> {
    const result = await exec({ ...input, waitMs: input.waitMs ?? DIRECT_MS });
    const job = result.details as unknown as JobResult;
    if (result.isError || hasEnded(job) || job.waitingForInput) return toMcp(result);
    if (job.events) this.#heldEvents.set(job.jobId, job.events);
    return this.extension().create(context, { context: { jobId: job.jobId } });
  }

  async create({ context }: CreateTaskParams): ReturnType<TaskStore["create"]> {
    const record = await this.#find(String(context?.jobId));
    if (!record) throw new HawserError("job_not_found", "The job was removed as it started.");
    return { ...describe(record), status: "working" };
  }

  async get(jobId: string): Promise<DetailedTask | undefined> {
    const record = await this.#find(jobId);
    if (!record) return undefined;
    if (!hasEnded(record)) return { ...describe(record), status: "working" };

    await this.#link.call("ack", { id: jobId });
    if (record.exitReason === "manual-cancel") return { ...describe(record), status: "cancelled" };
    const result = (await this.#link.call("poll", { jobId }, OBSERVER)) as JobResult;
    const held = this.#heldEvents.get(jobId);
    this.#heldEvents.delete(jobId);
    if (held) result.events = held;
    return { ...describe(record), status: "completed", result: toMcp(jobToolResult(result)) };
  }

  /** No task asks for input, so there is nothing to answer. */
  async update(jobId: string): Promise<boolean> {
    return (await this.#find(jobId)) !== undefined;
  }

  async cancel(jobId: string): Promise<boolean> {
    const record = await this.#find(jobId);
    if (record && !hasEnded(record)) await this.#link.call("kill", { jobId }, OBSERVER);
    return record !== undefined;
  }

  async #find(jobId: string): Promise<JobRecord | undefined> {
    try {
      const record = await this.#link.call("show", { jobId });
      return record.jobId === jobId ? record : undefined;
    } catch (error) {
      if (isHawserError(error) && ["job_not_found", "invalid_params"].includes(error.code)) return undefined;
      throw error;
    }
  }
}

function describe(record: JobRecord) {
  return {
    taskId: record.jobId,
    statusMessage: stateSentence(record),
    createdAt: new Date(record.createdAt).toISOString(),
    lastUpdatedAt: new Date(record.endedAt ?? record.createdAt).toISOString(),
    ttlMs: null,
    pollIntervalMs: POLL_MS,
  };
}
