// What the sidecar reports about the open program's saved files and its lockfile.

import type { GoalStatusReport } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { digest } from "ohash";
import { currentId, projectPath } from "../drafts/current";
import { configuredEnvironment } from "../sidecar/connection";
import { observeQuery, reloadQueries } from "../sidecar/query";
import { project, projectClient } from "./disk";

const INCLUDED_FILES_POLL_INTERVAL_MS = 2000;

export const programStatus = observeQuery(() => {
  const [client, source] = [projectClient.value, projectPath.value];
  if (!client || !source) return undefined;
  const request = { source, environment: configuredEnvironment.value?.name };
  return {
    queryKey: ["status", client.sidecar.token, request],
    queryFn: () => client.getStatus(request),
    // The project's listing has no implementation file, so only this notices a new or changed one.
    refetchInterval: ({ state: { data } }) =>
      data?.failure || Object.keys(data?.included_files ?? {}).length > 0
        ? INCLUDED_FILES_POLL_INTERVAL_MS
        : false,
  };
}).state;

project.subscribe(() => reloadQueries("status"));

/** The environment in which the open program is built. */
export const environment = computed(
  () => programStatus.value.data?.environment ?? configuredEnvironment.value,
);

export const lockedGoals = computed(
  () =>
    new Map<string, GoalStatusReport>(
      programStatus.value.data?.goals.map((goal) => [goal.name, goal]),
    ),
);

/**
 * The id under which the sidecar stores the open program's revisions and answers. The id of a draft
 * from an earlier version is its name, which may be too long or contain control characters.
 */
export const sidecarProgramId = computed(() =>
  projectPath.value
    ? programStatus.value.data?.program_id
    : `draft-${digest(currentId.value).slice(0, 12)}`,
);
