// A window on a log of any size: only the lines in sight are fetched and drawn. A browser cannot make an element as tall
// as millions of lines, so past some height the scroll bar is to scale. The wheel and the keys always move by lines.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Inspection, JobRow } from "../../protocol/view.js";
import { call } from "./api.js";
import { useSize } from "./hooks.js";
import { LogRows } from "./log-rows.js";
import { type Found, LogSearch } from "./log-search.js";
import { Icon } from "./parts.js";
import { type Span, spansOf } from "./styles.js";
import { count } from "./words.js";

const LINE_PX = 19;
const TALLEST_PX = 4_000_000;
/** Lines are fetched in blocks of this many, with one to spare on each side. */
const BLOCK = 50;

interface Loaded {
  lines: Map<number, Span[]>;
  /** The last line, if they were fetched from the end. */
  end?: number;
}

export function Log({ row, inspection }: { row: JobRow; inspection: Inspection }): VNode {
  const { totalLines = 0, dropped, revision } = inspection;
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  /** The first row in sight. Nothing while it follows the end. */
  const [position, setPosition] = useState<number>();
  const [found, setFound] = useState<Found>();

  const rows = new LogRows(dropped);
  const fitting = Math.max(1, Math.floor(height / LINE_PX));
  const from = Math.max(0, (Math.floor((position ?? 0) / BLOCK) - 1) * BLOCK);
  const ranges =
    position === undefined
      ? [{ offset: -fitting - BLOCK, limit: fitting + BLOCK }]
      : rows.ranges(from, from + fitting + 3 * BLOCK);
  const loaded = useLines(row, ranges, revision);

  // Fetched lines may be newer than the count, and a log that shrank would move its scroll bar to the end.
  const mostLines = useRef(0);
  mostLines.current = Math.max(mostLines.current, totalLines, loaded.end ?? 0);
  const rowCount = rows.rowOf((position === undefined ? loaded.end : undefined) ?? mostLines.current) + 1;
  const last = Math.max(0, rowCount - fitting);
  const top = Math.min(last, Math.floor(position ?? last));
  const range = Math.min(TALLEST_PX, last * LINE_PX);
  const moveTo = (target: number): void => setPosition(target >= last ? undefined : Math.max(0, target));

  // The bar follows the position, and a scroll event counts only if it tells of something else.
  const placed = useRef(0);
  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    const wanted = last === 0 ? 0 : (Math.min(last, position ?? last) / last) * range;
    if (Math.abs(element.scrollTop - wanted) >= 1 && element.scrollTop === placed.current) element.scrollTop = wanted;
    else if (element.scrollTop !== placed.current) return;
    placed.current = element.scrollTop;
  });
  const onScroll = (): void => {
    const { scrollTop } = scroller.current as HTMLElement;
    if (scrollTop === placed.current) return;
    placed.current = scrollTop;
    moveTo(scrollTop >= range - 1 ? last : (scrollTop / range) * last);
  };
  const onWheel = (event: WheelEvent): void => {
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY) || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    moveTo((position ?? last) + event.deltaY / LINE_PX);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -fitting, PageDown: fitting, Home: -Infinity, End: Infinity };
    if (!(event.key in steps)) return;
    event.preventDefault();
    moveTo(top + steps[event.key as keyof typeof steps]);
  };
  const show = (next: Found | undefined): void => {
    setFound(next);
    if (next) setPosition(Math.max(0, rows.rowOf(next.line) - Math.floor(fitting / 2)));
  };

  const inSight = Array.from({ length: Math.min(fitting + 1, rowCount - top) }, (_, index) => rows.lineAt(top + index));
  return (
    <>
      <div class="log-bar">
        <LogSearch row={row} show={show} />
        <span class="total">{count(totalLines, "line")}</span>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
      <div class="log" role="log" aria-live="off" tabIndex={0} ref={scroller} {...{ onScroll, onWheel, onKeyDown }}>
        <div style={{ height: `${height + range}px` }}>
          <div
            class="lines"
            style={{ height: `${height}px`, lineHeight: `${LINE_PX}px`, "--digits": `${totalLines}`.length }}
          >
            {inSight.map((line) =>
              line === undefined ? (
                <div key="gap" class="gap">
                  {count(dropped?.lines ?? 0, "line")} dropped: a log keeps its start and its latest part
                </div>
              ) : (
                <div key={line} data-line={line} class={line === found?.line ? "found" : undefined}>
                  {drawn(loaded.lines.get(line) ?? [], found?.pattern)}
                </div>
              ),
            )}
            {totalLines === 0 && <p class="hint">No output{row.stoppable ? " yet" : ""}.</p>}
          </div>
        </div>
      </div>
      {top < last && (
        <button type="button" class="to-end" onClick={() => setPosition(undefined)}>
          <Icon name="down" />
          Latest
        </button>
      )}
    </>
  );
}

/** One fetch is under way at a time, and the next is for what is wanted by then. */
function useLines({ scope, jobId }: JobRow, ranges: ReturnType<LogRows["ranges"]>, revision?: string): Loaded {
  const [loaded, setLoaded] = useState<Loaded & { key?: string }>({ lines: new Map() });
  const isFetching = useRef(false);
  const key = JSON.stringify([ranges, revision]);
  useLayoutEffect(() => {
    if (isFetching.current || key === loaded.key) return;
    isFetching.current = true;
    const fetchAll = async (): Promise<Loaded> => {
      const next: Loaded = { lines: new Map() };
      for (const range of ranges) {
        const { fromLine = 1, lines = [] } = await call(scope, "lines", { jobId, ...range });
        for (const [index, spans] of spansOf(lines).entries()) next.lines.set(fromLine + index, spans);
        if (range.offset < 0) next.end = fromLine + lines.length - 1;
      }
      return next;
    };
    // The pane says what is wrong, and the lines that are there stay.
    void fetchAll()
      .catch(() => loaded)
      .then((next) => {
        isFetching.current = false;
        setLoaded({ ...next, key });
      });
  });
  return loaded;
}

function drawn(spans: Span[], pattern: RegExp | undefined): VNode[] {
  return spans.map(({ text, fg, bg, ...attributes }, index) => (
    <span key={index} class={Object.keys(attributes).join(" ")} style={{ color: fg, background: bg }}>
      {pattern ? text.split(pattern).map((part, at) => (at % 2 === 1 ? <mark key={at}>{part}</mark> : part)) : text}
    </span>
  ));
}
