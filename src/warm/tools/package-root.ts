import { realpathSync } from "node:fs";
import { join } from "node:path";

/** The directory of the tool's package, with a slash at its end. The worker poses as the tool's `bin/` program. */
export const ROOT = join(realpathSync(process.argv[1] ?? ""), "../../");
