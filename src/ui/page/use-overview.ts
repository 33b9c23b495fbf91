import { useState } from "preact/hooks";
import type { Row } from "../../protocol/view.js";
import type { Failure } from "../calls.js";
import { failureOf, overview, startKeeper, UNAUTHORIZED } from "./api.js";
import { pause, useTask } from "./hooks.js";

const RETRY_MS = 750;

export interface Overview {
  /** Nothing before the first answer. While the keeper is away, they are as last known. */
  rows?: Map<string, Row>;
  away?: Failure;
}

/** Follows every job, through any number of keepers. */
export function useOverview(): Overview {
  const [state, setState] = useState<Overview>({});
  useTask(async (signal) => {
    // A keeper leaves while no page is open. If none can start, the stream says so.
    await startKeeper().catch(() => {});
    for (let rows: Overview["rows"], away: Failure | undefined; away?.code !== UNAUTHORIZED; await pause(RETRY_MS)) {
      try {
        for await (const line of overview(signal)) {
          away = line.kind === "away" ? line.failure : undefined;
          if (line.kind === "away") break;
          rows = new Map([...((!line.first && rows) || []), ...Object.entries(line.changed)]);
          for (const id of line.gone) rows.delete(id);
          setState({ rows });
        }
      } catch (error) {
        signal.throwIfAborted();
        away = failureOf(error);
      }
      setState({ rows, away });
    }
  }, []);
  return state;
}
