import { HawserError } from "../../protocol/errors.js";
import { SERVICE_NAME, SERVICE_NAME_RULE } from "../../protocol/parameters.js";
import type { ServiceEntry } from "./stack.js";

/** Heroku runs it once before a release, and it is no process of the running app. */
const RELEASE_PHASE = "release";

/** One `name: command` a line. */
export function parseProcfile(file: string, text: string): ServiceEntry[] {
  const services = new Map<string, ServiceEntry>();
  for (const [index, saved] of text.split(/\r\n?|\n/).entries()) {
    const line = saved.trim();
    if (line === "" || line.startsWith("#")) continue;
    const [, name = "", command = ""] = /^([^\s:]+)\s*:\s*(.*)$/s.exec(line) ?? [];
    const fault =
      (name === "" && 'expected "name: command"') ||
      (!SERVICE_NAME.test(name) && `the name "${name}" ${SERVICE_NAME_RULE}`) ||
      (services.has(name) && `"${name}" is there twice`) ||
      ((command === "" || command.startsWith("#")) && `"${name}" has no command`) ||
      (command.includes("\0") && "a command cannot hold a NUL character");
    if (fault) throw new HawserError("invalid_file", `${file}:${index + 1}: ${fault}`);
    services.set(name, { name, needs: [], params: { command } });
  }
  services.delete(RELEASE_PHASE);
  return [...services.values()];
}
