import type { ComponentChildren, VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { hasEnded } from "../../protocol/text.js";
import type { Inspection, JobRow, RefusedRow, Row } from "../../protocol/view.js";
import { call, failureOf } from "./api.js";
import { pause, useIsVisible, useTask } from "./hooks.js";
import { InputBar } from "./input-bar.js";
import { Log } from "./log.js";
import { Controls, Icon, PageContext, Ports, StateIcon } from "./parts.js";
import { Digest, Processes } from "./reports.js";
import { Screen } from "./screen.js";
import { duration, memory, stateOf, visible } from "./words.js";

const INSPECT_MS = { wait: 20_000, gap: 40, retry: 2000 };
/** A failure with more output than this opens on its digest. */
const SHORT_LOG_LINES = 100;

type Tab = "Screen" | "Output" | "Digest" | "Processes";

export function JobPane({ row, close }: { row: JobRow; close(): void }): VNode {
  const { scope, jobId, terminal } = row;
  const failed = stateOf(row).tone === "bad";
  const [opened] = useState({ failed, onScreen: terminal && !hasEnded(row) });
  const [chosen, choose] = useState<Tab>();
  const [isTyping, setIsTyping] = useState(false);
  const [command, setCommand] = useState(row.command);
  const offered = { Screen: terminal, Output: true, Digest: failed, Processes: row.stoppable && !row.restarting };
  const wanted = (chosen && offered[chosen] && chosen) || (opened.onScreen ? "Screen" : undefined);
  const { inspection, failure } = useInspection(row, wanted === "Screen");
  const tab = wanted ?? (opened.failed && (inspection?.totalLines ?? 0) > SHORT_LOG_LINES ? "Digest" : "Output");
  const takesInput = !hasEnded(row) && inspection?.stdinWritable === true;

  useTask(async (signal) => {
    const record = await call(scope, "show", { jobId }, signal).catch(() => row);
    setCommand(record.command);
  }, []);

  return (
    <Pane row={{ ...row, command }} close={close} note={failure ?? row.detail}>
      <nav class="tabs" aria-label="Views of the job">
        {(Object.keys(offered) as Tab[])
          .filter((name) => offered[name])
          .map((name) => (
            <button key={name} type="button" aria-pressed={name === tab} onClick={() => choose(name)}>
              {name}
            </button>
          ))}
        {tab === "Screen" && takesInput && (
          <button type="button" class="typing" aria-pressed={isTyping} onClick={() => setIsTyping(!isTyping)}>
            <Icon name="keyboard" />
            {isTyping ? "Stop typing (Ctrl-])" : "Type here"}
          </button>
        )}
      </nav>
      <div class="console">
        {tab === "Screen" && (
          <Screen
            row={row}
            screen={inspection?.styledScreen}
            isTyping={isTyping && takesInput}
            stopTyping={() => setIsTyping(false)}
          />
        )}
        {tab === "Output" && inspection && <Log row={row} inspection={inspection} />}
        {tab === "Digest" && <Digest row={row} />}
        {tab === "Processes" && <Processes row={row} />}
      </div>
      {takesInput && (terminal || row.waitsFor) && <InputBar row={row} />}
    </Pane>
  );
}

export function RefusalPane({ row, close }: { row: RefusedRow; close(): void }): VNode {
  return <Pane row={row} close={close} note={`The policy refused this command: ${row.reason}. Nothing was run.`} />;
}

/** Follows the output while the page is in sight. Each question waits for a change, so a flood costs no more than it can draw. */
function useInspection({ scope, jobId }: JobRow, withScreen: boolean): { inspection?: Inspection; failure?: string } {
  const { isAway } = useContext(PageContext);
  const isLive = useIsVisible() && !isAway;
  const [inspection, setInspection] = useState<Inspection>();
  const [failure, setFailure] = useState<string>();
  useTask(
    async (signal) => {
      for (let revision: string | undefined; isLive; await pause(INSPECT_MS.gap)) {
        try {
          const next = await call(scope, "inspect", { jobId, revision, withScreen, waitMs: INSPECT_MS.wait }, signal);
          if (next.revision !== revision) setInspection(next);
          setFailure(undefined);
          revision = next.revision;
        } catch (error) {
          signal.throwIfAborted();
          setFailure(failureOf(error).message);
          revision = undefined;
        }
        if (revision === undefined) await pause(INSPECT_MS.retry);
      }
    },
    [withScreen, isLive],
  );
  return { inspection, failure: isLive ? failure : undefined };
}

interface PaneProps {
  row: Row;
  note: string | undefined;
  close(): void;
  children?: ComponentChildren;
}

function Pane({ row, note, close, children }: PaneProps): VNode {
  const { label, tone } = stateOf(row);
  const job = row.status === "refused" ? undefined : row;
  const facts = {
    [job ? "Directory" : "Project"]: job?.cwd ?? row.scope,
    Computer: row.computer,
    Host: row.host,
    Conversation: row.conversationId,
    [job ? "Started" : "Asked"]: new Date(row.createdAt).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    }),
    Took: job?.endedAt && job.status !== "unknown" && duration(job.endedAt - job.createdAt),
    CPU: job?.cpuPercent !== undefined && `${job.cpuPercent}%`,
    Memory: job?.residentBytes && memory(job.residentBytes),
    Job: job?.jobId,
  };
  return (
    <section class="pane" aria-label="Open job">
      <header class={tone}>
        <StateIcon row={row} />
        <h2>
          {row.name && <b>{row.name}</b>}
          <span class="label">{label}</span>
        </h2>
        <Ports ports={job?.ports} />
        {job && <Controls row={job} />}
        <button type="button" class="plain" aria-label="Close" title="Close (Esc)" onClick={close}>
          <Icon name="close" />
        </button>
      </header>
      <pre class="command">{visible(row.command)}</pre>
      <dl class="facts">
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      {note && <p class="note">{visible(note)}</p>}
      {children}
    </section>
  );
}
