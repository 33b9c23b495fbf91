import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Row } from "../../protocol/view.js";
import { failureOf } from "./api.js";
import { grouped, matching, NO_FILTER, STATES } from "./filter.js";
import { JobPane, RefusalPane } from "./job-pane.js";
import { List } from "./list.js";
import { AwayBanner, NoJobs, NoMatches } from "./notices.js";
import { Icon, type Page, PageContext } from "./parts.js";
import { Toolbar } from "./toolbar.js";
import { useOverview } from "./use-overview.js";
import { projectNames } from "./words.js";

const STEPS: Record<string, number> = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

export function App(): VNode {
  const { rows, away } = useOverview();
  const [filter, setFilter] = useState(NO_FILTER);
  const [openId, setOpenId] = useState<string | undefined>(history.state?.openId);
  const [error, setError] = useState<string>();

  const entries = useMemo(() => [...(rows ?? [])], [rows]);
  const matches = useMemo(() => matching(entries, filter), [entries, filter]);
  const groups = useMemo(() => grouped(matches.filter(([, row]) => STATES[filter.state](row))), [matches, filter]);
  const scopes = new Set([...entries.map(([, { scope }]) => scope), filter.scope]);
  const scopesKey = JSON.stringify([...scopes].filter(Boolean).sort());
  const projects = useMemo(() => projectNames(JSON.parse(scopesKey)), [scopesKey]);

  // An ended job stays open after newer ones have pushed it off the list.
  const lastOpen = useRef<Row | undefined>(undefined);
  const open = openId === undefined ? undefined : (rows?.get(openId) ?? lastOpen.current);
  lastOpen.current = open && STATES.Ended(open) ? open : undefined;
  useEffect(() => history.replaceState({ openId }, ""), [openId]);

  const waiting = entries.filter(([, row]) => STATES.Waiting(row)).length;
  useEffect(() => {
    document.title = waiting > 0 && !away ? `(${waiting}) Waiting for input · Hawser` : "Hawser";
  }, [waiting, away]);

  document.onkeydown = (event) => {
    const target = event.target as HTMLElement;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("input, select, dialog, .screen.typing")) return;
    const step = event.key.startsWith("Arrow") && target.closest(".pane") ? undefined : STEPS[event.key];
    const ids = groups.flatMap(([, members]) => members.map(([id]) => id));
    if (step) setOpenId(ids[Math.max(0, ids.indexOf(openId ?? "") + step)] ?? openId);
    else if (event.key === "Escape") setOpenId(undefined);
    else if (event.key === "/") document.getElementById("filter")?.focus();
    else return;
    event.preventDefault();
  };

  const isAway = away !== undefined;
  const page = useMemo(
    (): Page => ({
      isAway,
      report: (cause) => setError(failureOf(cause).message),
      replaced: (id, successor) => setOpenId((current) => (current === id ? successor : current)),
    }),
    [isAway],
  );
  const close = (): void => setOpenId(undefined);

  return (
    <PageContext.Provider value={page}>
      <Toolbar filter={filter} setFilter={setFilter} entries={entries} matches={matches} projects={projects} />
      {away && <AwayBanner failure={away} />}
      <main class={[open && "split", away && "stale"].filter(Boolean).join(" ")}>
        {groups.length > 0 && <List groups={groups} projects={projects} openId={openId} open={setOpenId} />}
        {groups.length === 0 && rows && (rows.size > 0 ? <NoMatches clear={() => setFilter(NO_FILTER)} /> : <NoJobs />)}
        {open?.status === "refused" && <RefusalPane row={open} close={close} />}
        {open && open.status !== "refused" && <JobPane key={open.jobId} row={open} close={close} />}
      </main>
      {error && (
        <div class="toast" role="alert">
          <p>{error}</p>
          <button type="button" class="plain" aria-label="Dismiss" onClick={() => setError(undefined)}>
            <Icon name="close" />
          </button>
        </div>
      )}
    </PageContext.Provider>
  );
}
