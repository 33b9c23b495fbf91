import { Database } from "./database.js";
import { EndingTable } from "./ending-table.js";
import { JobTable } from "./job-table.js";
import { ReaderTable } from "./reader-table.js";
import { ServiceTable } from "./service-table.js";
import { ShellTable } from "./shell-table.js";

/** All that a keeper remembers for its successor. */
export class Store {
  readonly db: Database;
  readonly jobs: JobTable;
  readonly endings: EndingTable;
  readonly readers: ReaderTable;
  readonly services: ServiceTable;
  readonly shells: ShellTable;

  constructor(path: string) {
    this.db = new Database(path);
    this.jobs = new JobTable(this.db);
    this.endings = new EndingTable(this.db);
    this.readers = new ReaderTable(this.db);
    this.services = new ServiceTable(this.db);
    this.shells = new ShellTable(this.db);
  }

  addPendingFinalizer(jobId: string, scope: string, sandbox: string): void {
    this.db.run("INSERT INTO finalizers (job_id, scope, sandbox) VALUES (?, ?, ?)", jobId, scope, sandbox);
  }

  /** Whether it was still pending. */
  settleFinalizer(jobId: string): boolean {
    return this.db.run("DELETE FROM finalizers WHERE job_id = ?", jobId) > 0;
  }

  sandboxOwed(jobId: string): string | undefined {
    return this.db.select<string>("json_quote(sandbox)", "finalizers WHERE job_id = ?", jobId)[0];
  }

  jobsOwedFinalizer(scope: string, sandbox: string): string[] {
    return this.db.select("json_quote(job_id)", "finalizers WHERE scope = ? AND sandbox = ?", scope, sandbox);
  }
}
