import {
  Activities,
  Agents,
  compile,
  Hardening,
  Maintenance,
  readLock,
  Sidecar,
} from "@nexa-lang/web";
import { expect, test } from "vitest";
import { createProgram } from "./support/examples";
import { createImplementationReply, startScriptedModel } from "./support/model";
import { Project } from "./support/project";

async function startSidecar(...replies) {
  const project = new Project();
  project.useModel(await startScriptedModel(...replies));
  return new Sidecar(await project.startSidecar());
}

test("readLock returns the values of a source built through the sidecar", async () => {
  const source = createProgram('goal six() -> Float { intent "Six." example {} -> 6.0 }');
  const sidecar = await startSidecar(createImplementationReply("value", "6.0"));
  const build = await sidecar.build(compile(source).plan);
  expect(build.state).toBe("accepted");
  expect(readLock(source, await sidecar.lock(build.id)).values).toEqual({ six: 6 });
});

test("a runtime goal is resolved for its input", async () => {
  const source =
    createProgram(`goal next(n: Int) -> Int { intent "Add one." stage runtime capabilities [sandbox.exec]
    implementation python "def solve(inputs):\\n    return inputs['n'] + 1" }`);
  const request = { goal: "next", input_json: '{"n": 9007199254740992}' };
  const { report } = await new Activities(await startSidecar()).run(compile(source).plan, request);
  expect(report.result.output_json).toBe("9007199254740993");
});

test("Agents.input supplies the line that a program requests", async () => {
  const agents = new Agents(await startSidecar());
  const printed = [];
  let id;
  const run = await agents.run(
    compile('flow main { name = input("Name? "); print("Hi, #{name}"); }').plan,
    {},
    {
      onStart: (started) => {
        id = started;
      },
      onEvent(event) {
        if (event.kind === "input_needed") agents.input(id, event.request_id, "é");
        if (event.kind === "output") printed.push(event.text);
      },
    },
  );
  expect([run.state, printed.join("")]).toEqual(["completed", "Hi, é\n"]);
});

test("the build token cannot approve, and an id is encoded as one path segment", async () => {
  const maintenance = new Maintenance(await startSidecar());
  await expect(maintenance.approve("abcd", { actor: "me" })).rejects.toMatchObject({ status: 403 });
  await expect(maintenance.review("../environments")).rejects.toMatchObject({
    name: "SidecarError",
  });
});

test("Hardening asks about a build, converts an answer, and compares lockfiles", async () => {
  const sidecar = await startSidecar();
  const buildCap = (limit) => {
    const goal = `goal cap(n: Int) -> Int { intent "Cap n." capabilities [sandbox.exec] example {"n": 1} -> 1
      implementation python "def cap(n):\\n    return min(n, ${limit})" }`;
    return sidecar.build(compile(createProgram(goal)).plan);
  };
  const hardening = new Hardening(sidecar);
  const { id } = await buildCap(40);
  const { report } = await hardening.hardenBuild({ build_id: id, budget: { max_model_calls: 0 } });
  const [{ input_json }] = report.goals[0].questions;
  const answer = await hardening.prepareCase(id, { goal: "cap", input_json, out_of_domain: true });
  expect(answer.file).toBe("checks/cap.jsonl");
  const { goals } = await hardening.diffLock((await buildCap(50)).id, await sidecar.lock(id));
  expect(goals[0].differences[0].call).toBe("cap(41)");
});
