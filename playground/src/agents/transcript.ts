// Reduces the events of an agent program to a transcript.

import type { AgentEvent, AgentRunEvent, ApprovalRequest } from "@nexa-lang/web";
import { formatIdentifier } from "../ui/format";
import type { Status } from "../ui/Status";

/** One invocation of one agent. */
export interface Turn {
  kind: "turn";
  agent: string;
  status: Status;
  tokens: number;
  steps: (ToolCall | Decision | Warning)[];
  reply: string;
}

export interface ToolCall {
  kind: "tool";
  id: string;
  tool: string;
  argumentsJson: string;
  success?: boolean;
  /** The result or error, as the model received it. */
  result?: string;
}

export interface Decision {
  kind: "decision";
  requestId: number;
  request: ApprovalRequest;
  /** The Unix time at which the run times out without a decision. */
  expiresAt: number;
  state: "waiting" | "approved" | "denied" | "expired";
}

export interface Prompt {
  kind: "prompt";
  requestId: number;
  text: string;
  waiting: boolean;
  /** The line that the program received. */
  answer?: string;
}

export interface Warning {
  kind: "warning";
  text: string;
}

/** Consecutive stdout text with no other entry in between. */
export interface Output {
  kind: "output";
  text: string;
  isTruncated: boolean;
}

export type Entry = Turn | Prompt | Warning | Output | Decision;

/** Caps the retained output: laying out unbounded text on every frame would freeze the page. */
const MAX_OUTPUT_LENGTH = 100_000;

export class Transcript {
  readonly entries: Entry[] = [];
  readonly #turns = new Map<string, Turn>();
  /** Maps an agent name to its most recent turn. */
  readonly #latestTurnByAgent = new Map<string, Turn>();
  readonly #pendingRequests = new Map<number, Decision | Prompt>();

  applyEvent(event: AgentEvent): void {
    switch (event.kind) {
      case "output": {
        const last = this.entries.at(-1);
        const output: Output =
          last?.kind === "output" ? last : { kind: "output", text: "", isTruncated: false };
        if (output !== last) this.entries.push(output);
        appendOutput(output, event.text);
        break;
      }
      case "warning":
        this.entries.push({ kind: "warning", text: event.message });
        break;
      case "stream": {
        const turn = this.#latestTurnByAgent.get(event.agent);
        if (turn) turn.reply += event.text;
        break;
      }
      case "run":
        applyTurnEvent(this.#getOrCreateTurn(event.agent, event.event.run_id), event.event);
        break;
      case "tool_result": {
        // Concurrent turns of one agent can each have a call in progress.
        const call = this.#turns
          .values()
          .filter(({ agent }) => agent === event.agent)
          .map((turn) => findToolCall(turn, event.call_id))
          .find((call) => call && call.result === undefined);
        if (call) call.result = event.content;
        break;
      }
      case "approval_needed": {
        const { request_id: requestId, request, expires_at: expiresAt } = event;
        const decision: Decision = {
          kind: "decision",
          requestId,
          request,
          expiresAt,
          state: "waiting",
        };
        this.#pendingRequests.set(requestId, decision);
        (this.#latestTurnByAgent.get(request.agent)?.steps ?? this.entries).push(decision);
        break;
      }
      case "input_needed": {
        const { request_id: requestId, prompt: text } = event;
        const prompt: Prompt = { kind: "prompt", requestId, text, waiting: true };
        this.#pendingRequests.set(requestId, prompt);
        this.entries.push(prompt);
        break;
      }
      case "settled": {
        const request = this.#pendingRequests.get(event.request_id);
        if (request?.kind === "prompt") {
          request.waiting = false;
          request.answer = event.text ?? undefined;
        }
        if (request?.kind === "decision") request.state = getDecisionState(event.approved);
        this.#pendingRequests.delete(event.request_id);
        break;
      }
    }
  }

  get isWaiting(): boolean {
    return this.#pendingRequests.size > 0;
  }

  #getOrCreateTurn(agent: string, runId: string): Turn {
    let turn = this.#turns.get(runId);
    if (!turn) {
      turn = {
        kind: "turn",
        agent,
        status: createBusyStatus("starting"),
        tokens: 0,
        steps: [],
        reply: "",
      };
      this.#turns.set(runId, turn);
      this.entries.push(turn);
    }
    this.#latestTurnByAgent.set(agent, turn);
    return turn;
  }
}

function appendOutput(output: Output, text: string): void {
  output.text += text;
  if (output.text.length <= MAX_OUTPUT_LENGTH) return;
  const tail = output.text.slice(-MAX_OUTPUT_LENGTH / 2);
  // Truncate at a line boundary, unless the result would be empty.
  output.text = tail.slice(tail.indexOf("\n") + 1) || tail;
  output.isTruncated = true;
}

function applyTurnEvent(turn: Turn, event: AgentRunEvent): void {
  switch (event.event) {
    case "model_started":
      turn.status = createBusyStatus("asking the model");
      turn.reply = "";
      break;
    case "model_completed":
      turn.tokens += event.input_tokens + event.output_tokens;
      break;
    case "model_retry":
    case "output_retry":
      turn.steps.push({ kind: "warning", text: `Trying again: ${event.error}` });
      break;
    case "approval_requested":
      turn.status = { tone: "warning", label: "waiting for you" };
      break;
    case "tool_started": {
      const { call_id: id, tool, arguments_json: argumentsJson } = event;
      turn.status = createBusyStatus("using a tool");
      turn.steps.push({ kind: "tool", id, tool, argumentsJson });
      break;
    }
    case "tool_completed": {
      const call = findToolCall(turn, event.call_id);
      if (call) call.success = event.success;
      break;
    }
    case "run_completed":
      turn.status = { tone: "success", label: "done" };
      turn.reply = event.output;
      break;
    case "run_stopped":
      turn.status = { tone: "error", label: formatIdentifier(event.status) };
      turn.steps.push({ kind: "warning", text: event.error });
      break;
  }
}

function findToolCall({ steps }: Turn, id: string): ToolCall | undefined {
  return steps.findLast((step): step is ToolCall => step.kind === "tool" && step.id === id);
}

function createBusyStatus(label: string): Status {
  return { tone: "busy", label };
}

function getDecisionState(approved: boolean | null | undefined): Decision["state"] {
  if (typeof approved !== "boolean") return "expired";
  return approved ? "approved" : "denied";
}
