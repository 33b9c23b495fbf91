export { type AttributionInput, attributeSpawns } from "./attribute.js";
export { type AuditOptions, audit } from "./audit.js";
export { type ClassificationInput, classifySpawns } from "./classify.js";
export { type Plan, readPlan, type Step } from "./plan.js";
export type {
  Ancestor,
  Attempt,
  AuditResult,
  Blocker,
  Classification,
  ClassifiedBlocker,
  Evidence,
  SentinelRecord,
  StepResult,
  TraceRecord,
} from "./records.js";
export { renderMarkdownReport } from "./report.js";
