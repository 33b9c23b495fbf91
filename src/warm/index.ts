export { HawserError } from "../protocol/errors.js";
export type { WarmCommand, WarmOptions, WarmResult } from "./options.js";
export { createWarmSession, type WarmSession } from "./session.js";
