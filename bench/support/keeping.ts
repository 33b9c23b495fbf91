import type { ExecParams, Hawser, JobResult } from "../../dist/index.js";
import { assertReadToTheEnd } from "./inputs.js";

/** Times a job that prints an input file. Its log is removed afterwards, so that rounds do not fill the disk. */
export function keeping(owner: Hawser, exec: () => Promise<JobResult>): () => Promise<number> {
  return async () => {
    const start = performance.now();
    const result = await exec();
    const ms = performance.now() - start;
    assertReadToTheEnd(result);
    await owner.job(result.jobId).remove();
    return ms;
  };
}

export function throughLibrary(hawser: Hawser, file: string, params?: ExecParams): () => Promise<number> {
  return keeping(hawser, () => hawser.exec({ argv: ["cat", file], ...params }));
}
