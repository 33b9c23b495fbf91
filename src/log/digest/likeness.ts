// What makes two lines alike, from the strictest sense to the loosest.
import { type Kind, SERVER_ERROR } from "./rules.js";

/** The same for lines that differ only in numbers, times and ids. */
export function withoutNumbers(body: string): string {
  return body.replace(/\b[\da-f]{4,}\b|\d+/g, "0");
}

/** The same for lines of a kind that differ only in numbers, times, ids and paths. A server's status is no mere number. */
export function wordingOf(kind: Kind, body: string): string {
  const status = (kind === "failure" && SERVER_ERROR.exec(body)?.[1]) || "";
  const words = body.replace(/(?<![\w./\\-])[a-z_.-]*(?:[\d/\\][\w./\\-]*|\.[a-z]+(?=[:(]\d))/gi, "0");
  return `${kind}${status} ${words.replace(/\s\s+/g, " ")}`;
}

/** The same for wordings that differ only in names: what is quoted, or is written like an identifier. */
export function shapeOf(wording: string): string {
  return wording
    .replace(/(?<!\w)['"`‘][^'"`’\s]*['"`’]/g, "0")
    .replace(/[\w.]+/g, (word) => (/\w[_.]\w|[a-z][A-Z]/.test(word) && !/Error|Exception/.test(word) ? "0" : word))
    .replace(/0(?:[\s:,]*0|\[[^\]]*\])+/g, "0");
}
