import type { CallContext, Link } from "../client/link.js";
import { HawserError } from "../protocol/errors.js";
import type { Settings } from "../settings/settings.js";
import { admit, checkRoles, type Roles, type Turn, withCompanions } from "./admission.js";
import { Tabs } from "./browser/tabs.js";
import { browserTool, screenshotTool } from "./browser/tools.js";
import { type CaptureToolOptions, captureTools } from "./capture-tools.js";
import { execTool, type JobToolOptions, processTool } from "./job-tools.js";
import { answering, type Tool, type ToolResult } from "./tool.js";

const DEFAULT_TOOLS = ["exec", "process"];

export interface ToolboxOptions extends JobToolOptions {
  /** The host's own tools. */
  custom?: Tool[];
  roles?: Roles;
  /** What a capture needs besides the settings, since it runs in this process. */
  host: Pick<CaptureToolOptions, "stateDir" | "config" | "root" | "approve" | "sandbox">;
}

/** The tools that a host has enabled. */
export class Toolbox {
  readonly #tabs = new Tabs();
  readonly #tools: Tool[];
  readonly #roles: Roles;

  constructor(link: Link, settings: Settings, { custom = [], roles = {}, host, ...options }: ToolboxOptions) {
    // Direct mode hands no job back either.
    options.ephemeral ||= link.noKeeper !== undefined;
    const builtIn: Record<string, () => Tool[]> = {
      exec: () => [execTool(link, { ...options, computers: Object.keys(settings.computers ?? {}) })],
      process: () => (options.ephemeral ? [] : [processTool(link, options)]),
      screenshot: () => [screenshotTool(link, this.#tabs, settings)],
      capture: () => captureTools({ ...settings, ...options, ...host, sandbox: host.sandbox ?? settings.sandbox }),
      browser: () => [browserTool(this.#tabs, settings)],
    };
    const names = Object.keys(builtIn);
    const enabled = withCompanions([...new Set(settings.tools ?? DEFAULT_TOOLS)]).flatMap((name) => {
      if (!names.includes(name)) throw invalid(`there is no tool "${name}" (the tools are ${names.join(", ")})`);
      return builtIn[name]?.() ?? [];
    });
    this.#tools = [...enabled, ...custom];
    checkTools(this.#tools);
    checkRoles(roles, [...new Set([...names, ...this.#tools.map(({ name }) => name)])]);
    this.#roles = roles;
  }

  admit(turn: Turn = {}): Tool[] {
    return admit(this.#tools, this.#roles, turn);
  }

  close(): Promise<void> {
    return this.#tabs.close();
  }
}

/** Calls one of the admitted tools by name, and refuses any other. */
export function callAdmitted(tools: Tool[], name: string, input: unknown, context?: CallContext): Promise<ToolResult> {
  return answering(() => {
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return tool.call(input, context);
    const offered = tools.map((candidate) => candidate.name).join(", ") || "none";
    throw new HawserError("denied", `The tool "${name}" is not offered in this turn. Offered: ${offered}.`);
  });
}

function checkTools(tools: Tool[]): void {
  const seen = new Set<string>();
  for (const tool of tools) {
    const listsAreLists = [tool?.roles ?? [], tool?.turnTypes ?? []].every(Array.isArray);
    if (typeof tool?.name !== "string" || typeof tool.call !== "function" || !listsAreLists) {
      throw invalid("a tool of your own needs a name and a call function, and its roles and turnTypes are lists");
    }
    if (seen.has(tool.name)) throw invalid(`two tools are named "${tool.name}"`);
    seen.add(tool.name);
  }
}

function invalid(fault: string): HawserError {
  return new HawserError("invalid_settings", `Invalid settings: tools: ${fault}`);
}
