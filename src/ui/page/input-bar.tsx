import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { JobRow } from "../../protocol/view.js";
import { call, checkAccepted, inputTo } from "./api.js";
import { Icon, PageContext } from "./parts.js";

/** The field for secrets. A job on pipes has no screen to type on, so there it takes plain answers too. */
export function InputBar({ row: { scope, jobId, terminal, waitsFor } }: { row: JobRow }): VNode {
  const { isAway, report } = useContext(PageContext);
  const [data, setData] = useState("");
  const [isSecret, setIsSecret] = useState(true);
  const [isSent, setIsSent] = useState(false);
  const submit = (event: Event): void => {
    event.preventDefault();
    setData("");
    if (!isSecret) return void inputTo(scope, jobId, report)(`${data}\n`);
    call(scope, "submit-secret", { jobId, data })
      .then(checkAccepted)
      .then(() => setIsSent(true), report);
  };
  const promise =
    isSent && !data ? "Sent, and masked from now on." : "Masked in the output, so the agent does not see it.";
  return (
    <form class={`input-bar ${waitsFor ? "waiting" : ""}`} onSubmit={submit}>
      <label class="field">
        <Icon name={isSecret ? "lock" : "keyboard"} />
        <input
          type={(isSecret ? "password" : "text") as "text"}
          aria-label={isSecret ? "Secret" : "Answer"}
          placeholder={isSecret ? "Password or one-time code" : "Answer"}
          autocomplete="one-time-code"
          required={isSecret}
          value={data}
          onInput={({ currentTarget }) => setData(currentTarget.value)}
        />
      </label>
      <button type="submit" class="primary" disabled={isAway}>
        Send
      </button>
      {!terminal && (
        <label class="check">
          <input type="checkbox" checked={isSecret} onChange={() => setIsSecret(!isSecret)} />
          Hide it
        </label>
      )}
      <output>{isSecret && promise}</output>
    </form>
  );
}
