import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobRow, Member } from "../../protocol/view.js";
import { call, failureOf } from "./api.js";
import { pause, useIsVisible, useTask } from "./hooks.js";
import { memory, visible } from "./words.js";

const DIGEST_BYTES = 3000;
const MEMBERS_EVERY_MS = 2000;

/** What an agent would be told of the output. */
export function Digest({ row: { scope, jobId } }: { row: JobRow }): VNode {
  const [text, setText] = useState<string>();
  useTask(async (signal) => {
    const digest = call(scope, "digest", { jobId, offset: 1, maxBytes: DIGEST_BYTES }, signal);
    setText(await digest.then(({ output }) => output || "No output.").catch((error) => failureOf(error).message));
  }, []);
  return text === undefined ? <p class="hint">Reading the log…</p> : <pre class="digest">{text}</pre>;
}

export function Processes({ row: { scope, jobId } }: { row: JobRow }): VNode {
  const [members, setMembers] = useState<Member[] | string>("Looking…");
  const isVisible = useIsVisible();
  useTask(
    async (signal) => {
      for (; isVisible && !signal.aborted; await pause(MEMBERS_EVERY_MS)) {
        const answer = call(scope, "members", { jobId }, signal).then(({ members = [] }) => members);
        setMembers(await answer.catch((error) => (signal.aborted ? members : failureOf(error).message)));
      }
    },
    [isVisible],
  );
  if (typeof members === "string") return <p class="hint">{members}</p>;
  return (
    <div class="processes">
      <table>
        <thead>
          <tr>
            <th>Process</th>
            <th>PID</th>
            <th>CPU</th>
            <th>Memory</th>
          </tr>
        </thead>
        <tbody>
          {asTree(members).map(({ pid, command, depth, cpuPercent, residentBytes }) => (
            <tr key={pid}>
              <td style={{ "--depth": depth }} class={depth > 0 ? "child" : undefined}>
                {visible(command)}
              </td>
              <td>{pid}</td>
              <td>{cpuPercent !== undefined && `${Math.round(cpuPercent)}%`}</td>
              <td>{residentBytes !== undefined && memory(residentBytes)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Each process, and then its descendants. */
function asTree(members: Member[]): (Member & { depth: number })[] {
  const pids = new Set(members.map(({ pid }) => pid));
  const branch = (member: Member, depth: number): ReturnType<typeof asTree> => [
    { ...member, depth },
    ...members.filter(({ ppid }) => ppid === member.pid).flatMap((child) => branch(child, depth + 1)),
  ];
  return members.filter(({ ppid }) => !pids.has(ppid)).flatMap((root) => branch(root, 0));
}
