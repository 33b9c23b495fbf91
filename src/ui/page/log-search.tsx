import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { JobRow } from "../../protocol/view.js";
import { call } from "./api.js";
import { pause, useTask } from "./hooks.js";
import { Icon, PageContext } from "./parts.js";

const TYPING_MS = 200;
const MATCHES_AT_ONCE = 100;

export interface Found {
  line: number;
  /** Its one group is the whole match. */
  pattern: RegExp;
}

interface Results {
  lines: number[];
  /** The log has no more, so far. */
  isWhole: boolean;
  index: number;
}

/** Finds plain text, in any case, in the whole log. */
export function LogSearch({ row, show }: { row: JobRow; show(found: Found | undefined): void }): VNode {
  const { report } = useContext(PageContext);
  const [text, setText] = useState("");
  const [results, setResults] = useState<Results>();
  const source = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  const go = async (known: number[], index: number, signal?: AbortSignal): Promise<void> => {
    let lines = known;
    let isWhole = results?.isWhole ?? false;
    if (index >= lines.length) {
      const params = { jobId: row.jobId, pattern: `(?i)${source}`, offset: (lines.at(-1) ?? 0) + 1 };
      const { matches = [], note } = await call(row.scope, "search", { ...params, limit: MATCHES_AT_ONCE }, signal);
      lines = [...lines, ...matches.map(({ line }) => line)];
      isWhole = !note?.includes("more matches");
    }
    const at = (index + lines.length) % lines.length;
    const line = lines[at];
    setResults({ lines, isWhole, index: at });
    show(line === undefined ? undefined : { line, pattern: new RegExp(`(${source})`, "iu") });
  };
  const step = (by: number): unknown => results && go(results.lines, results.index + by).catch(report);

  useTask(
    async (signal) => {
      setResults(undefined);
      if (text === "") return show(undefined);
      await pause(TYPING_MS);
      await go([], 0, signal).catch((error) => signal.aborted || report(error));
    },
    [text],
  );

  return (
    <search>
      <label class="field">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search the output"
          placeholder="Search the output"
          autocomplete="off"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={({ key, shiftKey }) => key === "Enter" && step(shiftKey ? -1 : 1)}
        />
      </label>
      {text && <output>{results ? standing(results) : "Searching…"}</output>}
      {results && results.lines.length > 1 && (
        <>
          <button type="button" class="plain" aria-label="Previous match" onClick={() => step(-1)}>
            <Icon name="up" />
          </button>
          <button type="button" class="plain" aria-label="Next match" onClick={() => step(1)}>
            <Icon name="down" />
          </button>
        </>
      )}
    </search>
  );
}

function standing({ lines, index, isWhole }: Results): string {
  return lines.length === 0 ? "No match" : `${index + 1} of ${lines.length}${isWhole ? "" : "+"}`;
}
