// Caches what the sidecar reports, and exposes it as signals.

import type { Failure } from "@nexa-lang/web";
import { batch, computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import {
  hashKey,
  QueryClient,
  type QueryKey,
  QueryObserver,
  type QueryObserverOptions,
  skipToken,
} from "@tanstack/query-core";
import { useEffect, useMemo } from "preact/hooks";
import { toFailure } from "../ui/failure";

export const POLL_INTERVAL_MS = 1000;

export const queryClient = new QueryClient({
  // The sidecar is on loopback, so it is reachable while the browser is offline.
  defaultOptions: { queries: { retry: false, networkMode: "always" } },
});
queryClient.mount();

export interface QueryState<Data> {
  /** The last successful response, which a later failure does not remove. */
  data?: Data;
  failure?: Failure;
}

type QueryOptions<Data> = QueryObserverOptions<Data, Error, Data, Data, QueryKey>;

/**
 * Observes the query that `getOptions` describes, or none if it returns `undefined`. `getOptions`
 * is evaluated again when a signal that it reads changes.
 */
export function observeQuery<Data>(getOptions: () => QueryOptions<Data> | undefined): {
  state: ReadonlySignal<QueryState<Data>>;
  dispose: () => void;
} {
  const options = computed(
    (): QueryOptions<Data> => getOptions() ?? { queryKey: ["disabled"], queryFn: skipToken },
  );
  const observer = new QueryObserver(queryClient, options.peek());
  const [keyHash, data, error] = [signal(""), signal<Data>(), signal<Error | null>(null)];
  const publishResult = () =>
    batch(() => {
      const result = observer.getCurrentResult();
      keyHash.value = hashKey(observer.options.queryKey);
      data.value = result.data;
      error.value = result.error;
    });
  const unsubscribe = observer.subscribe(publishResult);
  const disposeEffect = effect(() => {
    const latestOptions = options.value;
    untracked(() => {
      observer.setOptions(latestOptions);
      publishResult();
    });
  });
  const state = computed((): QueryState<Data> => {
    // Another effect can read the state before this one has switched to a new key.
    if (keyHash.value !== hashKey(options.value.queryKey)) return {};
    return { data: data.value, failure: error.value ? toFailure(error.value) : undefined };
  });
  const dispose = () => {
    disposeEffect();
    unsubscribe();
  };
  return { state, dispose };
}

/** Returns the result of `load`. It is loaded again on mount and when the page becomes visible. */
export function useQuery<Data>(queryKey: QueryKey, load: () => Promise<Data>): QueryState<Data> {
  const query = useMemo(
    // With a `gcTime` of 0, a later mount cannot show a response that is out of date.
    () => observeQuery(() => ({ queryKey, queryFn: load, gcTime: 0 })),
    [hashKey(queryKey)],
  );
  useEffect(() => query.dispose, [query]);
  return query.state.value;
}

/** Reloads the queries whose key starts with `name`, and resolves when they have finished. */
export async function reloadQueries(name: string): Promise<void> {
  // Invalidation alone reuses a first request that is in progress, whose response may be older.
  await queryClient.cancelQueries({ queryKey: [name] });
  await queryClient.invalidateQueries({ queryKey: [name] });
}
