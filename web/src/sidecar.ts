import type {
  AnyPlan,
  Budget,
  Build,
  BuildEvent,
  BuildEvidence,
  CallResult,
  Check,
  EnvironmentList,
  JobSummary,
  JobTag,
  SignedIn,
  Started,
} from "./generated/wire.js";
import { toJsonText } from "./options.js";
import {
  createInvalidResponseError,
  createUnreachableError,
  parseErrorResponse,
  SidecarError,
} from "./sidecar-error.js";
import { readServerSentEvents } from "./sidecar-events.js";

export { SidecarError };

/**
 * Serialized JSON. Unlike a JavaScript value, it preserves large integers and floats such as `1.0`.
 */
export type JsonText = string;

export interface SidecarOptions {
  url: string;
  token: string;
  approvalToken?: string | undefined;
  /** Replaces the global `fetch`, for example to reach a Unix socket. */
  fetch?: typeof fetch | undefined;
}

export interface StartOptions {
  /** The name of one of the sidecar's environments. By default, its first. */
  environment?: string | undefined;
  /** Checks and cases that are added to the environment's. */
  checks?: Check[] | JsonText | undefined;
  budget?: Budget | undefined;
  /** The text of a lock to replay, with no model. */
  lock?: string | undefined;
  /** The goals to regenerate instead of reusing cached code. */
  fresh?: string[] | undefined;
}

export interface FollowOptions<Event> {
  onEvent?: ((event: Event) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface BuildOptions extends StartOptions, FollowOptions<BuildEvent> {
  onStart?: ((id: string) => void) | undefined;
}

export interface RequestOptions {
  body?: object | JsonText | undefined;
  signal?: AbortSignal | undefined;
  /** Sends the approval token, if there is one. */
  approve?: boolean | undefined;
}

const RECONNECT_DELAYS_MS = [0, 200, 1000];

/** A client of `nexa serve`. */
export class Sidecar {
  readonly url: string;
  readonly token: string;
  readonly approvalToken: string | undefined;
  readonly #fetch: typeof fetch;

  constructor(options: SidecarOptions) {
    this.url = options.url.replace(/\/+$/, "");
    this.token = options.token.trim();
    this.approvalToken = options.approvalToken;
    this.#fetch = options.fetch ?? fetch;
  }

  /** Exchanges the one-time sign-in `code` for the build token and the approval token. */
  static async signIn(url: string, code: string): Promise<Sidecar> {
    const anonymousClient = new Sidecar({ url, token: "" });
    const tokens = await anonymousClient.request<SignedIn>("POST", "/v1/sign-in", {
      body: { code },
    });
    return new Sidecar({ url, token: tokens.token, approvalToken: tokens.approval_token });
  }

  environments(): Promise<EnvironmentList> {
    return this.request("GET", "/v1/environments");
  }

  /**
   * Resolves to the finished build, whether it was accepted or not. Aborting cancels the build,
   * and rejects with the signal's reason.
   */
  async build(plan: AnyPlan, options: BuildOptions = {}): Promise<Build> {
    options.signal?.throwIfAborted();
    // The start request is not aborted, because its response contains the id needed to cancel.
    const id = await this.start(plan, options);
    options.onStart?.(id);
    return this.follow(getBuildPath(id), options);
  }

  /** Starts a build, and returns its id. */
  async start(plan: AnyPlan, options: StartOptions = {}): Promise<string> {
    const { environment, checks, budget, lock, fresh } = options;
    const fields = JSON.stringify({ plan, environment, budget, lock, fresh });
    const body = checks
      ? `${fields.slice(0, -1)},"checks":${toJsonText(checks, "list of checks")}}`
      : fields;
    return this.startJob("/v1/builds", body);
  }

  status(id: string): Promise<Build> {
    return this.request("GET", getBuildPath(id));
  }

  cancel(id: string): Promise<Build> {
    return this.cancelJob(getBuildPath(id));
  }

  /** The exact text of an accepted build's lock file. */
  async lock(id: string): Promise<string> {
    return (await this.#sendRequest("GET", `${getBuildPath(id)}/lock`)).text();
  }

  evidence(id: string): Promise<BuildEvidence> {
    return this.request("GET", `${getBuildPath(id)}/evidence`);
  }

  /** Runs a built goal's code on new inputs, in a sandbox. */
  async call(
    id: string,
    goal: string,
    input: object | JsonText = {},
    options: { signal?: AbortSignal | undefined } = {},
  ): Promise<CallResult> {
    const body = { goal, input_json: toJsonText(input, "input") };
    return this.request("POST", `${getBuildPath(id)}/call`, { ...options, body });
  }

  /** Sends a request to `path`, and parses the JSON response. */
  async request<T>(method: "GET" | "POST", path: string, options?: RequestOptions): Promise<T> {
    const response = await this.#sendRequest(method, path, options);
    return response.json().catch((cause) => {
      options?.signal?.throwIfAborted();
      throw cause instanceof SyntaxError
        ? createInvalidResponseError(response)
        : createUnreachableError(this.url, cause);
    });
  }

  /**
   * Streams the events of the job at `path`, such as `/v1/builds/ID`, and returns its final status.
   * It reconnects after a connection error. Aborting cancels the job. If that request fails, its
   * error is thrown instead of the signal's reason.
   */
  async follow<Event, Result>(path: string, options: FollowOptions<Event> = {}): Promise<Result> {
    try {
      return await this.watchJob(path, options);
    } catch (error) {
      if (!options.signal?.aborted) throw error;
      await this.cancelJob(path);
      throw options.signal.reason;
    }
  }

  /** Starts a job in `collection`, such as `/v1/runs`, and returns its id. */
  async startJob(collection: string, body: object | JsonText): Promise<string> {
    // A job with a `source` writes the project's lockfile.
    const approve = typeof body === "object" && "source" in body;
    return (await this.request<Started>("POST", collection, { body, approve })).id;
  }

  /** Returns the jobs whose request had a `tag`, oldest first. */
  listJobs(): Promise<JobSummary[]> {
    return this.request("GET", "/v1/jobs");
  }

  getJobTag(id: string): Promise<JobTag> {
    return this.request("GET", `/v1/jobs/${encodeURIComponent(id)}`);
  }

  /** Cancels the job at `path`, and returns its final status. */
  cancelJob<Result>(path: string): Promise<Result> {
    return this.request("POST", `${path}/cancel`);
  }

  /** Like `follow`, but aborting only closes the event stream, and the job continues. */
  async watchJob<Event, Result>(path: string, options: FollowOptions<Event> = {}): Promise<Result> {
    const { onEvent, signal } = options;
    const resumeHeaders = { "last-event-id": "0" };
    let failureCount = 0;
    for (;;) {
      try {
        const response = await this.#sendRequest(
          "GET",
          `${path}/events`,
          { signal },
          resumeHeaders,
        );
        for await (const message of readServerSentEvents(response)) {
          signal?.throwIfAborted();
          if (message.event === "end") return JSON.parse(message.data);
          resumeHeaders["last-event-id"] = message.id ?? "0";
          failureCount = 0;
          onEvent?.(JSON.parse(message.data));
        }
      } catch (error) {
        if (!(error instanceof SidecarError) || error.status !== 0) throw error;
      }
      signal?.throwIfAborted();
      const delay = RECONNECT_DELAYS_MS[failureCount++];
      if (delay === undefined) throw createUnreachableError(this.url);
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }

  async #sendRequest(
    method: string,
    path: string,
    { body, signal, approve }: RequestOptions = {},
    extraHeaders: Record<string, string> = {},
  ): Promise<Response> {
    const headers = {
      authorization: `Bearer ${(approve && this.approvalToken) || this.token}`,
      ...(body === undefined ? {} : { "content-type": "application/json" }),
      ...extraHeaders,
    };
    const content = body === undefined ? null : toJsonText(body, "request");
    // Browsers throw if `fetch` is called with another object as `this`.
    const unboundFetch = this.#fetch;
    const request = { method, headers, body: content, signal: signal ?? null };
    const response = await unboundFetch(this.url + path, request).catch((cause) => {
      throw signal?.aborted ? signal.reason : createUnreachableError(this.url, cause);
    });
    if (!response.ok) throw await parseErrorResponse(response);
    return response;
  }
}

function getBuildPath(id: string): string {
  return `/v1/builds/${encodeURIComponent(id)}`;
}
