import { Agents } from "@nexa-lang/web";
import { useSignal } from "@preact/signals";
import { Bot, Check, X } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { getProgramSignal } from "../drafts/programSignal";
import { requireSidecar } from "../sidecar/connection";
import { Button } from "../ui/Button";
import { Code, Value } from "../ui/Code";
import { Field } from "../ui/Field";
import { Form } from "../ui/Form";
import { formatCount } from "../ui/format";
import { Callout, FailureAlert, Notice, Section } from "../ui/Section";
import { Badge, StatusIcon } from "../ui/Status";
import { Text } from "../ui/Text";
import { useAction } from "../ui/useAction";
import type { RunState } from "./run";
import type { Decision, Entry, Prompt, ToolCall, Turn } from "./transcript";

interface Props<EntryType> {
  entry: EntryType;
  run: RunState;
}

export function EntryView({ entry, run }: Props<Entry | ToolCall>) {
  switch (entry.kind) {
    case "turn":
      return <TurnView entry={entry} run={run} />;
    case "tool":
      return <ToolView entry={entry} run={run} />;
    case "decision":
      return <DecisionView entry={entry} run={run} />;
    case "prompt":
      return <PromptView entry={entry} run={run} />;
    case "warning":
      return <Notice>{entry.text}</Notice>;
    case "output":
      return (
        <Section title="Printed">
          {entry.isTruncated && <Notice>This is only the end of what was printed.</Notice>}
          <Code wrap>{entry.text.replace(/\n$/, "")}</Code>
        </Section>
      );
  }
}

function TurnView({ entry: { agent, status, tokens, steps, reply }, run }: Props<Turn>) {
  const isUnfinished = status.tone === "busy" || status.tone === "warning";
  return (
    <section class="card" aria-label={`Turn of ${agent}`}>
      <div class="row">
        <Bot class="muted" />
        <code class="title">{agent}</code>
        <span class="muted align-end">{tokens > 0 && formatCount(tokens, "token")}</span>
        {isUnfinished && !run.running ? (
          <Badge tone="idle" label="stopped" />
        ) : (
          <Badge {...status} />
        )}
      </div>
      {steps.map((step, index) => (
        <EntryView key={index} entry={step} run={run} />
      ))}
      {reply && (
        <p class="prose">
          <Text prose>{reply}</Text>
        </p>
      )}
    </section>
  );
}

function ToolView({ entry: { tool, argumentsJson, success, result }, run }: Props<ToolCall>) {
  const pendingTone = run.running ? "busy" : "idle";
  const resultTone = success ? "success" : "error";
  return (
    <section class="stack" aria-label={`Call of ${tool}`}>
      <p class="notice">
        <StatusIcon tone={success === undefined ? pendingTone : resultTone} />
        <span>
          <code class="tok-function">{tool}</code> <Value>{argumentsJson}</Value>
        </span>
      </p>
      {result !== undefined && (
        <Section title={success === false ? "Error" : "Result"}>
          <Code wrap>{result}</Code>
        </Section>
      )}
    </section>
  );
}

function DecisionView({ entry, run }: Props<Decision>) {
  const { request, state } = entry;
  if (state === "waiting" && run.running) return <PendingDecision entry={entry} run={run} />;
  return (
    <p class="muted">
      The call of <code>{request.tool}</code> with <Value>{request.arguments_json}</Value> was{" "}
      {state === "approved" || state === "denied" ? state : "not decided"}.
    </p>
  );
}

function PendingDecision({ entry: { requestId, request, expiresAt }, run }: Props<Decision>) {
  const action = useAction();
  const container = useRef<HTMLElement>(null);
  // The container gets the focus, so that a key press meant for the editor cannot approve.
  useEffect(() => {
    container.current?.scrollIntoView({ block: "center" });
    container.current?.focus();
  }, []);
  const createDecisionHandler = (approved: boolean) => () =>
    action.runAction(() => createAgentsClient()?.decide(run.id ?? "", requestId, approved));
  return (
    <section ref={container} tabIndex={-1} aria-label="Pending approval">
      <Callout tone="warning" title={`This call of \`${request.tool}\` ${request.reason}`}>
        <Code syntax="json" wrap>
          {request.arguments_json}
        </Code>
        <div class="row">
          <Button
            icon={Check}
            variant="primary"
            disabled={action.isBusy}
            onClick={createDecisionHandler(true)}
          >
            Approve
          </Button>
          <Button icon={X} disabled={action.isBusy} onClick={createDecisionHandler(false)}>
            Deny
          </Button>
          <Countdown deadline={expiresAt} />
        </div>
        <FailureAlert failure={action.failure} />
      </Callout>
    </section>
  );
}

/** Renders the time that remains until the Unix time `deadline`. */
function Countdown({ deadline }: { deadline: number }) {
  const now = useSignal(Date.now());
  useEffect(() => {
    const timer = setInterval(() => {
      now.value = Date.now();
    }, 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.floor(deadline - now.value / 1000));
  return (
    <span class="muted" role="timer">
      Times out in {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, "0")}
    </span>
  );
}

function PromptView({ entry: { requestId, text, waiting, answer }, run }: Props<Prompt>) {
  const inputLine = getProgramSignal(`prompt ${run.id} ${requestId}`, "");
  if (!waiting || !run.running) {
    return (
      <p class="prose">
        <span class="muted">
          <Text>{text}</Text>
        </span>{" "}
        {answer === undefined ? <em class="muted">not answered</em> : <Text>{answer}</Text>}
      </p>
    );
  }
  return (
    <Form
      action="Send"
      onSubmit={() => createAgentsClient()?.input(run.id ?? "", requestId, inputLine.value)}
    >
      <Field label={text || "The program asks for a line"} value={inputLine} optional />
    </Form>
  );
}

function createAgentsClient(): Agents | undefined {
  const sidecar = requireSidecar();
  return sidecar && new Agents(sidecar);
}
