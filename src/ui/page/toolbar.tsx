import type { VNode } from "preact";
import { useContext, useRef } from "preact/hooks";
import { call } from "./api.js";
import { type Entry, type Filter, STATES } from "./filter.js";
import { Icon, PageContext } from "./parts.js";
import { count, visible } from "./words.js";

const MOST_NAMED = 6;

interface Props {
  filter: Filter;
  setFilter(filter: Filter): void;
  entries: Entry[];
  /** Those that pass the filter, their state aside. */
  matches: Entry[];
  projects: Map<string, string>;
}

export function Toolbar({ filter, setFilter, entries, matches, projects }: Props): VNode {
  const [only, another] = projects.keys();
  const scope = filter.scope || (another === undefined ? only : undefined);
  const running = entries.filter(([, row]) => row.scope === scope && STATES.Running(row));
  return (
    <header class="toolbar">
      <h1>
        <img src="/icon.svg" alt="" width="24" height="24" />
        Hawser
      </h1>
      <select
        aria-label="Project"
        value={filter.scope}
        onChange={({ currentTarget }) => setFilter({ ...filter, scope: currentTarget.value })}
      >
        <option value="">All projects</option>
        {[...projects].map(([scope, name]) => (
          <option key={scope} value={scope}>
            {name}
          </option>
        ))}
      </select>
      <nav aria-label="State">
        {(Object.keys(STATES) as Filter["state"][]).map((state) => (
          <button
            key={state}
            type="button"
            aria-pressed={state === filter.state}
            onClick={() => setFilter({ ...filter, state })}
          >
            {state} <span>{matches.filter(([, row]) => STATES[state](row)).length}</span>
          </button>
        ))}
      </nav>
      <label class="field">
        <Icon name="search" />
        <input
          id="filter"
          type="search"
          aria-label="Filter jobs"
          placeholder="Filter jobs"
          autocomplete="off"
          value={filter.text}
          onInput={({ currentTarget }) => setFilter({ ...filter, text: currentTarget.value })}
          onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
        />
        <kbd>/</kbd>
      </label>
      {scope && running.length > 0 && (
        <StopAll key={scope} scope={scope} name={projects.get(scope)} running={running} />
      )}
    </header>
  );
}

function StopAll({ scope, name, running }: { scope: string; name?: string; running: Entry[] }): VNode {
  const { isAway, report } = useContext(PageContext);
  const dialog = useRef<HTMLDialogElement>(null);
  const stop = (): void => {
    dialog.current?.close();
    call(scope, "kill-all", {}).catch(report);
  };
  return (
    <>
      <button type="button" class="stop" disabled={isAway} onClick={() => dialog.current?.showModal()}>
        <Icon name="stop" />
        Stop all
      </button>
      <dialog ref={dialog} aria-labelledby="stop-all">
        <h2 id="stop-all">
          Stop {count(running.length, "job")} in {name}?
        </h2>
        <p>Every process that they started ends too. Their agents are told, and their output stays.</p>
        <ul>
          {running.slice(0, MOST_NAMED).map(([id, { command }]) => (
            <li key={id}>{visible(command)}</li>
          ))}
          {running.length > MOST_NAMED && <li>and {running.length - MOST_NAMED} more</li>}
        </ul>
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="button" class="danger" onClick={stop}>
            Stop them
          </button>
        </footer>
      </dialog>
    </>
  );
}
