import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Failure } from "../calls.js";
import { NO_SERVER, startKeeper, UNAUTHORIZED } from "./api.js";
import { PageContext } from "./parts.js";

export function AwayBanner({ failure: { code, message } }: { failure: Failure }): VNode {
  const { report } = useContext(PageContext);
  if (code === UNAUTHORIZED || code === NO_SERVER) {
    return (
      <div class="banner" role="status">
        <strong>{message}</strong>
        <span>
          Open the address that <code>hawser ui</code> prints. Your jobs are not affected.
        </span>
      </div>
    );
  }
  return (
    <div class="banner" role="status">
      <strong>The keeper is away.</strong>
      <span>{code === "keeper_unavailable" ? "Jobs are shown as last known, until it is back." : message}</span>
      <button type="button" onClick={() => startKeeper().catch(report)}>
        Start it
      </button>
    </div>
  );
}

export function NoJobs(): VNode {
  return (
    <section class="empty">
      <img src="/icon.svg" alt="" width="44" height="44" />
      <h2>Nothing has run yet</h2>
      <p>Commands appear here as your agents run them, in any project.</p>
      <dl>
        <dt>Connect your agents</dt>
        <dd>hawser setup</dd>
        <dt>Or start a job yourself</dt>
        <dd>hawser exec --pty python3</dd>
      </dl>
    </section>
  );
}

export function NoMatches({ clear }: { clear(): void }): VNode {
  return (
    <section class="empty">
      <h2>No job matches</h2>
      <button type="button" onClick={clear}>
        Clear the filters
      </button>
    </section>
  );
}
