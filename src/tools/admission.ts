import { HawserError } from "../protocol/errors.js";
import { type Tool, TURN_TYPES, type TurnType } from "./tool.js";

export interface Turn {
  /** Default: `subagent` with a role, else `chat`. */
  turnType?: TurnType;
  role?: string;
}

/** A host's own roles, each with the names of its tools. */
export type Roles = Record<string, string[]>;

const BUILT_IN_ROLES = ["executor", "computerUse", "browserUse", "watchVideo", "videoReview"];

/** The tools that a turn may have. */
export function admit(tools: Tool[], roles: Roles, turn: Turn): Tool[] {
  const { turnType, role } = checkTurn(turn);
  const granted = role !== undefined && Object.hasOwn(roles, role) ? withCompanions(roles[role] ?? []) : [];
  const servesRole = ({ name, roles = [] }: Tool): boolean =>
    role === undefined ? turnType !== "subagent" : roles.includes(role) || granted.includes(name);
  return tools.filter((tool) => (tool.turnTypes ?? TURN_TYPES).includes(turnType) && servesRole(tool));
}

/** Whoever can start a job can kill it. */
export function withCompanions(names: string[]): string[] {
  return names.includes("exec") && !names.includes("process") ? [...names, "process"] : names;
}

export function checkRoles(roles: Roles, known: string[]): void {
  for (const [role, names] of Object.entries(roles)) {
    const unknown = Array.isArray(names) ? names.find((name) => !known.includes(name)) : undefined;
    const fault = [
      BUILT_IN_ROLES.includes(role) && "this role is built in; choose another name",
      !Array.isArray(names) && "expected a list of tools' names",
      unknown !== undefined && `there is no tool "${unknown}" (the tools are ${known.join(", ")})`,
    ].find(Boolean);
    if (fault) throw new HawserError("invalid_settings", `Invalid settings: roles.${role}: ${fault}`);
  }
}

/** A misspelt turn must not pass for a chat turn, which has every tool. */
function checkTurn(turn: Turn): Turn & { turnType: TurnType } {
  const { role, turnType = role === undefined ? "chat" : "subagent", ...unknown } = turn;
  if (typeof turn !== "object" || Object.keys(unknown).length > 0) {
    throw new HawserError("invalid_params", `A turn has turnType and role, but this is ${JSON.stringify(turn)}.`);
  }
  if (!TURN_TYPES.includes(turnType)) {
    throw new HawserError("invalid_params", `The turn type is "${turnType}", not one of: ${TURN_TYPES.join(", ")}.`);
  }
  return { turnType, role };
}
