import { type Activity, summarizeActivity } from "../process/activity.js";
import type { Backend, Child } from "../process/backend.js";
import type { JobOutput } from "./job-output.js";

interface Running {
  backend: Backend;
  child: Child;
  output: JobOutput;
}

/** Starts to measure. The function that it gives says what the execution is doing, if that can be told. It never rejects. */
export function watchActivity({ backend, child, output }: Running): () => Promise<Activity | undefined> {
  const redact = (text: string): string => output.redactor.text(text);
  const watching = (async () => backend.watchActivity(child.tree))().catch(() => undefined);
  return async () => {
    const processes = (await (await watching)?.().catch(() => undefined)) ?? [];
    // A name is cut from its command, where a secret is still whole.
    const masked = processes.map((member) => ({ ...member, command: redact(member.command) }));
    const activity = summarizeActivity(masked, output.emulator !== undefined);
    return activity && { ...activity, text: redact(activity.text).replace(/\p{Cc}/gu, " ") };
  };
}
