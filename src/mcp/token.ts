import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, HawserError } from "../protocol/errors.js";
import { prepareStateDir } from "../protocol/state-dir.js";

const VARIABLE = "HAWSER_MCP_TOKEN";
const MIN_LENGTH = 16;

/** The bearer token, and where its owner finds it. It is kept in a file, so that clients need setting up only once. */
export function takeToken(stateDir: string): { token: string; source: string } {
  const given = process.env[VARIABLE];
  // Jobs inherit this process's environment.
  delete process.env[VARIABLE];
  const source = given === undefined ? tokenFile(stateDir) : VARIABLE;
  const token = (given ?? readFileSync(source, "utf8")).trim();
  if (token.length >= MIN_LENGTH) return { token, source };
  throw new HawserError("invalid_settings", `The token in ${source} must have at least ${MIN_LENGTH} characters.`);
}

function tokenFile(stateDir: string): string {
  prepareStateDir(stateDir);
  const file = join(stateDir, "mcp-token");
  try {
    writeFileSync(file, `${randomBytes(32).toString("base64url")}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (errnoOf(error) !== "EEXIST") throw error;
  }
  return file;
}
