// The state of every job, by program and slot. The sidecar owns the jobs: this module starts them,
// and rebuilds their state from their events, so a reload or a second tab shows the same.

import type { Failure, JobSummary, JobTag, Sidecar } from "@nexa-lang/web";
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { currentId } from "../drafts/current";
import { connection, connectionFailure, jobList } from "../sidecar/connection";
import { queryClient, reloadQueries } from "../sidecar/query";
import { toFailure } from "../ui/failure";
import { showToast } from "../ui/toasts";

export interface JobState<Context, Data> {
  /** Undefined until the sidecar has accepted the request. */
  id?: string;
  collection: string;
  /** What the job was started with. It is stored on the sidecar as JSON. */
  context: Context;
  data: Data;
  running: boolean;
  /** The error that prevented starting the job or reading its events. */
  failure?: Failure;
}

interface JobDefinition<Context, Data, Event, Result> {
  collection: string;
  createData(): Data;
  applyEvent(data: Data, event: Event): void;
  applyResult(data: Data, result: Result, sidecar: Sidecar): unknown;
  /** Called when the page first shows the result of a job that it has seen running. */
  onFinished?(state: JobState<Context, Data>): void;
}

type AnyJobState = JobState<unknown, unknown>;

const definitions = new Map<string, JobDefinition<unknown, unknown, unknown, unknown>>();
const states = signal(new Map<string, AnyJobState>());
/** Maps a key to the id of the job that its state is for, or that a new request supersedes. */
const attachedIds = new Map<string, string | undefined>();
/** Maps a key to the controller of its event stream. */
const streams = new Map<string, AbortController>();

/** The ids of the jobs that this page has seen running, and whose result it has not shown. */
export const unreadJobIds = signal(new Set<string>());

/** The newest job of each program and slot. */
export const latestJobs = computed(() =>
  new Map(jobList.value.data?.map((job) => [job.key, job]))
    .values()
    .map((job) => ({ ...job, programId: job.key.slice(job.key.indexOf(" ") + 1) }))
    .toArray(),
);

/** Returns the accessors of one kind of job. A program has one slot for each `slotName`. */
export function defineJob<Context, Data, Event, Result>(
  definition: JobDefinition<Context, Data, Event, Result>,
) {
  const { collection } = definition;
  definitions.set(collection, definition);
  const getKey = (slotName: string) => `${collection}#${slotName} ${currentId.value}`;
  const getState = (slotName = "") =>
    states.value.get(getKey(slotName)) as JobState<Context, Data> | undefined;

  /** Starts a job of the current program, unless one is running in the slot. */
  async function startJob(
    sidecar: Sidecar,
    request: { context: Context; slotName?: string; send: (tag: JobTag) => Promise<string> },
  ): Promise<void> {
    const { context, slotName = "", send } = request;
    if (getState(slotName)?.running) return;
    const key = getKey(slotName);
    const state = { collection, context, data: definition.createData(), running: true };
    attachedIds.set(key, latestJobs.value.find((job) => job.key === key)?.id);
    setState(key, state);
    try {
      const id = await send({ key, context: JSON.stringify(context) });
      // A poll that started before the request does not list the job.
      const queryKey = ["jobs", sidecar.token];
      await queryClient.cancelQueries({ queryKey });
      queryClient.setQueryData(queryKey, (jobs: JobSummary[] = []) =>
        jobs.some((job) => job.id === id)
          ? jobs
          : [...jobs, { id, collection, key, state: "running" }],
      );
    } catch (error) {
      setState(key, { ...state, running: false, failure: toFailure(error) });
    }
  }

  return { getState, startJob };
}

/** Cancels `job`. Its state changes only when the sidecar reports that it has stopped. */
export async function cancelJob(job: { collection: string; id?: string }): Promise<void> {
  try {
    await connection.value?.sidecar.cancelJob(`${job.collection}/${job.id}`);
    await reloadQueries("jobs");
  } catch (error) {
    const { message } = toFailure(error);
    showToast(`The job was not cancelled, and may still be running: ${message}`, { tone: "error" });
  }
}

export function markJobRead(id: string): void {
  unreadJobIds.value = unreadJobIds.value.difference(new Set([id]));
}

/**
 * Keeps the states of the current program's jobs up to date. Other programs' jobs get no event
 * stream, because a browser opens at most six connections to the sidecar.
 */
export function startJobSync(): void {
  const token = computed(() => connection.value?.sidecar.token);
  token.subscribe(() => {
    for (const key of streams.keys()) detachJob(key);
    attachedIds.clear();
    states.value = new Map();
  });
  effect(() => {
    const [sidecar, jobs, programId] = [
      connection.value?.sidecar,
      latestJobs.value,
      currentId.value,
    ];
    if (!sidecar || connectionFailure.value) return;
    untracked(() => {
      const runningIds = jobs.filter(({ state }) => state === "running").map(({ id }) => id);
      const newIds = runningIds.filter((id) => !attachedIds.values().some((other) => other === id));
      unreadJobIds.value = unreadJobIds.value.union(new Set(newIds));
      for (const job of jobs) {
        if (job.programId !== programId) detachJob(job.key);
        else if (attachedIds.get(job.key) !== job.id) attachJob(sidecar, job);
      }
    });
  });
}

function detachJob(key: string): void {
  if (!streams.has(key)) return;
  streams.get(key)?.abort();
  streams.delete(key);
  attachedIds.delete(key);
}

async function attachJob(sidecar: Sidecar, job: JobSummary): Promise<void> {
  const { id, key, collection } = job;
  const definition = definitions.get(collection);
  if (!definition) return;
  detachJob(key);
  const stream = new AbortController();
  streams.set(key, stream);
  attachedIds.set(key, id);
  let state: AnyJobState | undefined;
  const publishState = () => {
    if (state && !stream.signal.aborted) setState(key, { ...state });
  };
  try {
    const context: unknown = JSON.parse((await sidecar.getJobTag(id)).context);
    const data = definition.createData();
    state = { id, collection, context, data, running: true };
    // The events of a finished job are replayed without being displayed one by one.
    const notifyChanged = job.state === "running" ? throttleToFrame(publishState) : () => {};
    notifyChanged();
    const result = await sidecar.watchJob(`${collection}/${id}`, {
      signal: stream.signal,
      onEvent(event) {
        definition.applyEvent(data, event);
        notifyChanged();
      },
    });
    await definition.applyResult(data, result, sidecar);
    await reloadQueries("questions");
  } catch (error) {
    if (stream.signal.aborted) return;
    state ??= states.peek().get(key);
    if (state) state.failure = toFailure(error);
    // The job is attached again when the sidecar next responds.
    if (toFailure(error).error === "sidecar_unreachable") attachedIds.delete(key);
  }
  if (stream.signal.aborted) return;
  streams.delete(key);
  if (state) state.running = false;
  batch(() => {
    publishState();
    if (state && unreadJobIds.value.has(id)) definition.onFinished?.(state);
    markJobRead(id);
  });
}

function setState(key: string, state: AnyJobState): void {
  states.value = new Map(states.peek()).set(key, state);
}

/** Returns a function that runs `callback` at most once per animation frame. */
function throttleToFrame(callback: () => void): () => void {
  let requested = false;
  return () => {
    if (requested) return;
    requested = true;
    requestAnimationFrame(() => {
      requested = false;
      callback();
    });
  };
}
