// The project's files as the sidecar last read them.

import { type Failure, ProjectFiles, type ProjectListing } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { connection } from "../sidecar/connection";
import { observeQuery, POLL_INTERVAL_MS, queryClient } from "../sidecar/query";
import { toFailure } from "../ui/failure";

export type DiskFile = ProjectListing["files"][number] & {
  /** The exact content. It is undefined for `nexa.json`, and if `failure` is set. */
  text?: string;
  digest?: string;
  failure?: Failure;
};

interface Project extends ProjectListing {
  files: DiskFile[];
}

/** The client, if this page signed in with a link. A page with only a token has no project. */
export const projectClient = computed(() => {
  const sidecar = connection.value?.sidecar;
  return sidecar?.approvalToken ? new ProjectFiles(sidecar) : undefined;
});

const projectQuery = observeQuery(() => {
  const client = projectClient.value;
  if (!client) return undefined;
  // The key has no token, so that the files stay open while a restarted sidecar is signed in to.
  const queryKey = ["project", client.sidecar.url];
  return {
    queryKey,
    queryFn: () => loadProject(client, queryClient.getQueryData(queryKey)),
    refetchInterval: POLL_INTERVAL_MS,
  };
}).state;

export const project = computed(() => projectQuery.value.data);

export const diskFiles = computed(
  () => new Map(project.value?.files.map((file) => [file.path, file])),
);

/** Lists the project, and reads each file whose version differs from that in `previous`. */
async function loadProject(client: ProjectFiles, previous: Project | undefined): Promise<Project> {
  const listing = await client.listFiles();
  const previousFiles = new Map(previous?.files.map((file) => [file.path, file]));
  async function loadFile(entry: DiskFile): Promise<DiskFile> {
    const previousFile = previousFiles.get(entry.path);
    if (previousFile?.version === entry.version) return previousFile;
    if (entry.kind === "environment") return entry;
    try {
      return { ...entry, ...(await client.readFile(entry.path)) };
    } catch (error) {
      const failure = toFailure(error);
      if (!failure.error.startsWith("file_")) throw error;
      return { ...entry, failure };
    }
  }
  return { ...listing, files: await Promise.all(listing.files.map(loadFile)) };
}
