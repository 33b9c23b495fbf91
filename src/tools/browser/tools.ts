import type { Link } from "../../client/link.js";
import type { Settings } from "../../settings/settings.js";
import { jobToolResult } from "../job-tools.js";
import { answering, COMMANDING_ROLES, knownInput, type Tool } from "../tool.js";
import type { Tabs } from "./tabs.js";

export function browserTool(tabs: Tabs, settings: Settings): Tool {
  return {
    name: "browser",
    description:
      "Look at and use a web page, such as that of a server you started. Every action answers with the page's accessibility tree and its new errors. navigate (url), snapshot, click (role, name), fill (role, name, text), press (key; on role and name if given), wait (until text, or role and name, shows).",
    inputSchema: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["navigate", "snapshot", "click", "fill", "press", "wait"] },
        url: { type: "string", description: "An http or https address" },
        role: { type: "string", description: "The element's role as in the tree: button, link, textbox…" },
        name: { type: "string", description: "Its name as in the tree" },
        nth: { type: "integer", description: "Which of several such elements, from 1" },
        text: { type: "string", description: "Text to fill in, or to wait for" },
        key: { type: "string", description: "Enter, Tab, ArrowDown, Control+a…" },
        waitMs: { type: "integer", description: "Longest wait. Default 10000" },
      },
      required: ["action"],
      additionalProperties: false,
    },
    roles: [...COMMANDING_ROLES, "browserUse"],
    call: (input, context = {}) =>
      answering(async () => (await import("./actions.js")).browse(tabs, input, context, settings)),
  };
}

export function screenshotTool(link: Link, tabs: Tabs, settings: Settings): Tool {
  return {
    name: "screenshot",
    description: "A picture of a job's terminal, or with no jobId of the browser's open page.",
    inputSchema: {
      type: "object",
      properties: { jobId: { type: "string", description: "A job that was started with pty" } },
      additionalProperties: false,
    },
    readOnly: true,
    roles: COMMANDING_ROLES,
    call: (input, context = {}) =>
      answering(async () => {
        const { jobId } = knownInput("screenshot", input, ["jobId"]);
        if (jobId === undefined) return (await import("./actions.js")).screenshotPage(tabs, context, settings);
        return jobToolResult(await link.call("screen", { jobId: jobId as string, image: true }, context));
      }),
  };
}
