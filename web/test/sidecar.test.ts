import { createServer } from "node:http";
import { compile, Sidecar, SidecarError } from "@nexa-lang/web";
import { expect, onTestFinished, test } from "vitest";
import { createProgram } from "./support/examples";
import { startScriptedModel } from "./support/model";
import { Project } from "./support/project";
import { listenOnLoopback } from "./support/server";

const compileGoal = (clauses) =>
  compile(
    createProgram(
      `goal next(n: Int) -> Int { intent "Add one." capabilities [sandbox.exec] ${clauses} }`,
    ),
  ).plan;
const CODE = `implementation python "def solve(inputs):\\n    return inputs['n'] + 1"`;
const EXAMPLE = 'example {"n": 1} -> 2';

async function serveWithUnresponsiveModel() {
  const project = new Project();
  project.useModel(await startScriptedModel());
  return project.startSidecar();
}

test("checks and inputs passed as text preserve large integers", async () => {
  const sidecar = new Sidecar(await new Project().startSidecar());
  const input = '{"n": 9007199254740993}';
  const checks = `[{"name": "big", "cases": [{"input": ${input}, "expected": 9007199254740994}]}]`;
  const { id, state } = await sidecar.build(compileGoal(`ensure big ${CODE}`), { checks });
  expect(state).toBe("accepted");
  expect((await sidecar.call(id, "next", input)).output_json).toBe("9007199254740994");
  const { goals } = await sidecar.evidence(id);
  expect(goals[0].evidence.at(-1).cases[0].observed).toBe("9007199254740994");
});

test("each event is delivered once when the connection drops after every event", async () => {
  const server = await new Project().startSidecar();
  async function fetchWithTruncatedStream(url, request) {
    const response = await fetch(url, request);
    if (!url.endsWith("/events")) return response;
    const [first, second = ""] = (await response.text()).split("\n\n");
    return new Response(`${first}\n\n${second.slice(0, 20)}`);
  }
  const [resumed, allEvents] = [[], []];
  const build = await new Sidecar({ ...server, fetch: fetchWithTruncatedStream }).build(
    compileGoal(`${EXAMPLE} ${CODE}`),
    {
      onEvent: (event) => resumed.push(event),
    },
  );
  await new Sidecar(server).follow(`/v1/builds/${build.id}`, {
    onEvent: (event) => allEvents.push(event),
  });
  expect(allEvents.length).toBeGreaterThan(3);
  expect(resumed).toEqual(allEvents);
});

test("aborting cancels the build", async () => {
  const sidecar = new Sidecar(await serveWithUnresponsiveModel());
  const controller = new AbortController();
  let id = "";
  const build = sidecar.build(compileGoal(EXAMPLE), {
    signal: controller.signal,
    onStart: (started) => {
      id = started;
    },
    onEvent: ({ event }) => event === "model_asked" && controller.abort(new Error("enough")),
  });
  await expect(build).rejects.toThrow("enough");
  expect((await sidecar.status(id)).state).toBe("cancelled");
});

test("aborting rejects with the cancel request's error if that request fails", async () => {
  const server = await serveWithUnresponsiveModel();
  const fetchWithoutCancel = (url, request) =>
    url.endsWith("/cancel") ? Promise.reject(new TypeError("fetch failed")) : fetch(url, request);
  const sidecar = new Sidecar({ ...server, fetch: fetchWithoutCancel });
  const controller = new AbortController();
  const build = sidecar.build(compileGoal(EXAMPLE), {
    signal: controller.signal,
    onEvent: ({ event }) => event === "model_asked" && controller.abort(),
  });
  await expect(build).rejects.toMatchObject({ code: "sidecar_unreachable" });
});

test("an invalid token and a stopped sidecar throw distinct error codes", async () => {
  const server = await new Project().startSidecar();
  const rejectedRequest = new Sidecar({ ...server, token: "guess" }).environments();
  await expect(rejectedRequest).rejects.toBeInstanceOf(SidecarError);
  await expect(rejectedRequest).rejects.toMatchObject({ code: "unauthorized", status: 401 });
  const sidecar = await Sidecar.signIn(server.url, server.code);
  expect(sidecar.token).toBe(server.token);
  await server.stop();
  await expect(sidecar.environments()).rejects.toMatchObject({ code: "sidecar_unreachable" });
});

test("a non-sidecar server and an unserializable input throw specific errors", async () => {
  const site = await listenOnLoopback(
    createServer((_, response) => response.end("<!doctype html>")),
  );
  onTestFinished(site.close);
  const sidecar = new Sidecar({ url: site.url, token: "" });
  await expect(sidecar.environments()).rejects.toThrow("is not a Nexa sidecar");
  await expect(sidecar.call("id", "g", { n: 1n })).rejects.toMatchObject({
    code: "invalid_argument",
  });
});
