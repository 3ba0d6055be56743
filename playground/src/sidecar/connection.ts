import { type EnvironmentList, type Failure, Sidecar } from "@nexa-lang/web";
import { computed, signal } from "@preact/signals";
import { createSessionSignal, sessionStore } from "../drafts/storage";
import { toFailure } from "../ui/failure";
import { showToast } from "../ui/toasts";
import { observeQuery, POLL_INTERVAL_MS } from "./query";

/** The URL fragment parameter that contains the sign-in code of `nexa serve --open`. */
export const SIGN_IN_PARAMETER = "code";
export const DEFAULT_SIDECAR_URL = "http://127.0.0.1:7345";

// Credentials use session storage, because another process may later listen on the same port.
const CREDENTIALS_KEY = "nexa.sidecar";

export interface Connection extends EnvironmentList {
  sidecar: Sidecar;
}

/** The sidecar that this page has credentials for. It may have stopped since. */
export const connection = signal<Connection | undefined>(undefined);
export const connectionDialogOpen = signal(false);
export const environmentName = createSessionSignal<string>("nexa.environment", "");

/** The selected environment, as the sidecar loaded it at startup. */
export const configuredEnvironment = computed(() => {
  const environments = connection.value?.environments ?? [];
  return environments.find(({ name }) => name === environmentName.value) ?? environments[0];
});

/** The sidecar's tagged jobs. Polling them also detects that the sidecar has stopped. */
export const jobList = observeQuery(() => {
  const sidecar = connection.value?.sidecar;
  return (
    sidecar && {
      queryKey: ["jobs", sidecar.token],
      queryFn: () => sidecar.listJobs(),
      refetchInterval: POLL_INTERVAL_MS,
    }
  );
}).state;

/** Why the stored credentials did not connect when the page loaded. */
const resumeFailure = signal<Failure | undefined>(undefined);

/** Why the sidecar that this page was connected to can no longer be used. */
export const connectionFailure = computed(() => jobList.value.failure ?? resumeFailure.value);

export async function connectSidecar(sidecar: Sidecar): Promise<void> {
  connection.value = { sidecar, ...(await sidecar.environments()) };
  resumeFailure.value = undefined;
  const { url, token, approvalToken } = sidecar;
  sessionStore.setItem(CREDENTIALS_KEY, JSON.stringify({ url, token, approvalToken }));
}

export function disconnectSidecar(): void {
  connection.value = undefined;
  resumeFailure.value = undefined;
  sessionStore.removeItem(CREDENTIALS_KEY);
}

/** Signs in to this page's origin with `code`, or else reconnects with stored credentials. */
export async function resumeConnection(code: string | null): Promise<void> {
  const credentials = sessionStore.getItem(CREDENTIALS_KEY);
  try {
    if (code) await connectSidecar(await Sidecar.signIn(location.origin, code));
    else if (credentials) await connectSidecar(new Sidecar(JSON.parse(credentials)));
  } catch (error) {
    if (code) showToast(`Not connected: ${toFailure(error).message}`, { tone: "error" });
    else resumeFailure.value = toFailure(error);
  }
}

/** Returns the connected sidecar. If there is none, opens the connection dialog. */
export function requireSidecar(): Sidecar | undefined {
  const sidecar = connectionFailure.value ? undefined : connection.value?.sidecar;
  connectionDialogOpen.value = !sidecar;
  return sidecar;
}

/** Parses an address as typed. Without a scheme, `127.0.0.1:7345` would be a relative path. */
export function parseAddress(address: string): URL {
  const text = address.trim();
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new Error(`Address must be an HTTP URL such as ${DEFAULT_SIDECAR_URL}, got "${text}".`);
}
