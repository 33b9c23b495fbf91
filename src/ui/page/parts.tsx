// The small pieces that the list and the open job share.
import { createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { JobRow, Row } from "../../protocol/view.js";
import { call } from "./api.js";
import { stateOf } from "./words.js";

export interface Page {
  /** No call can be answered now. */
  isAway: boolean;
  report(error: unknown): void;
  /** A restart has put another job in the place of this one. */
  replaced(id: string, successor: string): void;
}

export const PageContext = createContext<Page>(undefined as never);

const ICONS = {
  stop: "M4.5 4.5h7v7h-7z",
  restart: "M13 8a5 5 0 1 1-1.6-3.7L13 5.8M13 2.5v3.3H9.7",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  keyboard: "M1.5 4h13v8h-13zM4 6.7h.01M6.7 6.7h.01M9.3 6.7h.01M12 6.7h.01M5 9.5h6",
  waiting: "M6 4v8M10 4v8",
  running: "M8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM8 7.3v1.4",
  good: "M4.5 8.3l2.4 2.4 4.6-5",
  bad: "M5.2 5.2l5.6 5.6M10.8 5.2l-5.6 5.6",
  quiet: "M5 8h6",
  refused: "M8 3.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM4.9 11.1l6.2-6.2",
};

export function Icon({ name }: { name: keyof typeof ICONS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function StateIcon({ row }: { row: Row }): VNode {
  const { tone } = stateOf(row);
  return (
    <span class={`state-icon ${tone}`}>
      <Icon name={tone} />
    </span>
  );
}

export function Ports({ ports = [] }: { ports?: number[] }): VNode {
  return (
    <span class="ports">
      {ports.map((port) => (
        <a key={port} href={`http://localhost:${port}/`} target="_blank" rel="noreferrer">
          :{port}
        </a>
      ))}
    </span>
  );
}

export function Controls({ row }: { row: JobRow }): VNode {
  const { replaced } = useContext(PageContext);
  const { scope, jobId } = row;
  const restart = async (): Promise<void> =>
    replaced(jobId, (await call(scope, "restart", { jobId, waitMs: 0 })).jobId);
  return (
    <span class="controls">
      {row.restartable && <Control key="restart" icon="restart" label="Restart" act={restart} />}
      {row.stoppable && <Control key="stop" icon="stop" label="Stop" act={() => call(scope, "kill", { jobId })} />}
    </span>
  );
}

function Control({ icon, label, act }: { icon: "stop" | "restart"; label: string; act(): Promise<unknown> }): VNode {
  const { isAway, report } = useContext(PageContext);
  const [isBusy, setIsBusy] = useState(false);
  const click = async (): Promise<void> => {
    if (isBusy) return;
    setIsBusy(true);
    await act().catch(report);
    setIsBusy(false);
  };
  return (
    <button type="button" class={icon} title={label} aria-busy={isBusy} disabled={isAway} onClick={click}>
      <Icon name={icon} />
      <span>{label}</span>
    </button>
  );
}
