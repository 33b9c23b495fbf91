// Only the rows in sight are in the document, so a thousand jobs cost no more than twenty.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Row } from "../../protocol/view.js";
import type { Entry } from "./filter.js";
import { useNow, useSize } from "./hooks.js";
import { Controls, Ports, StateIcon } from "./parts.js";
import { count, duration, endOf, GROUPS, type Group, memory, stateOf, visible } from "./words.js";

const HEIGHT = { heading: 40, row: 58 };
const MARGIN = 4 * HEIGHT.row;
/** From its end, since some hosts begin it with the time. */
const CONVERSATION_CHARS = 8;

type Item = { id: string; top: number } & ({ row: Row } | { group: Group; size: number });

interface Props {
  groups: [Group, Entry[]][];
  projects: Map<string, string>;
  openId: string | undefined;
  open(id: string): void;
}

export function List({ groups, projects, openId, open }: Props): VNode {
  const scroller = useRef<HTMLElement>(null);
  const { height } = useSize(scroller);
  const [scrollTop, setScrollTop] = useState(0);
  const now = useNow();
  const { items, total } = useMemo(() => layOut(groups), [groups]);

  // Only on opening: a row that moves later must not take the list along.
  useLayoutEffect(() => {
    const top = items.find(({ id }) => id === openId)?.top;
    const element = scroller.current;
    if (top === undefined || !element) return;
    const least = top + HEIGHT.row - element.clientHeight;
    element.scrollTop = Math.max(least, Math.min(element.scrollTop, top - HEIGHT.heading));
  }, [openId]);

  const inSight = items.filter(({ top }) => top > scrollTop - MARGIN && top < scrollTop + height + MARGIN);
  return (
    <section class="list" aria-label="Jobs" ref={scroller} onScroll={(it) => setScrollTop(it.currentTarget.scrollTop)}>
      <div style={{ height: `${total}px` }}>
        {inSight.map((item) =>
          "row" in item ? (
            <article
              key={item.id}
              class={`row ${stateOf(item.row).tone}`}
              aria-current={item.id === openId}
              style={{ top: `${item.top}px`, height: `${HEIGHT.row}px` }}
            >
              <Cells row={item.row} project={projects.get(item.row.scope)} now={now} open={() => open(item.id)} />
            </article>
          ) : (
            <h2 key={item.id} style={{ top: `${item.top}px`, height: `${HEIGHT.heading}px` }}>
              {GROUPS[item.group]} <span>{item.size}</span>
            </h2>
          ),
        )}
      </div>
    </section>
  );
}

function layOut(groups: Props["groups"]): { items: Item[]; total: number } {
  const items: Item[] = [];
  let top = 0;
  for (const [group, entries] of groups) {
    items.push({ id: group, top, group, size: entries.length });
    top += HEIGHT.heading;
    for (const [id, row] of entries) {
      items.push({ id, top, row });
      top += HEIGHT.row;
    }
  }
  return { items, total: top };
}

function Cells({ row, project, now, open }: { row: Row; project?: string; now: number; open(): void }): VNode {
  const { name, command, host, conversationId, computer, createdAt } = row;
  const job = row.status === "refused" ? undefined : row;
  const endedAt = endOf(row);
  const asker = [host, conversationId?.slice(-CONVERSATION_CHARS)].filter(Boolean).join(" ");
  return (
    <>
      <StateIcon row={row} />
      <div class="title">
        <button type="button" class="open" onClick={open}>
          {name && <b>{name}</b>}
          <code>{visible(command)}</code>
        </button>
        <Ports ports={job?.ports} />
      </div>
      <div class="about">
        <span class="label">{stateOf(row).label}</span>
        {job?.failures && <span class="label bad">{count(job.failures, "failure")}</span>}
        <span>{computer ? `${project} on ${computer}` : project}</span>
        {asker && <span>{asker}</span>}
      </div>
      <samp>{visible((row.status === "refused" ? row.reason : row.lastLine) ?? "")}</samp>
      <span class="age">{endedAt ? `${duration(now - endedAt)} ago` : duration(now - createdAt)}</span>
      <span class="usage">
        {job?.residentBytes !== undefined && `${job.cpuPercent}% · ${memory(job.residentBytes)}`}
      </span>
      {job && <Controls row={job} />}
    </>
  );
}
