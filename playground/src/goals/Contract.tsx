import type { Example, Goal, Parameter, Program } from "@nexa-lang/web";
import type { ComponentChildren } from "preact";
import { caseFiles, draftChecks } from "../drafts/current";
import { listRunnableCases } from "../drafts/draft";
import { environment } from "../project/status";
import { showTab } from "../shell/navigation";
import { Value } from "../ui/Code";
import { formatCount } from "../ui/format";
import { PropertyList, Section } from "../ui/Section";
import { StatusIcon } from "../ui/Status";
import { usePagination } from "../ui/usePagination";
import { ImplementationView } from "./Attempts";

/** Renders the requirements of `goal` before it is built. */
export function Contract({ goal, program }: { goal: Goal; program: Program }) {
  const referencedTypes = [goal.return_type, ...goal.parameters.map(({ type }) => type)];
  const names = new Set(referencedTypes.flatMap((type) => type.match(/\w+/g) ?? []));
  const records = (program.types ?? []).filter(({ name }) => names.has(name));
  const examples = usePagination(goal.examples ?? [], 50);
  return (
    <>
      <Section title="Requirements">
        <ul class="result-list">
          <Requirement annotation="type">
            returns <code class="tok-type">{goal.return_type}</code>
          </Requirement>
          {examples.visibleItems.map((example, index) => (
            <Requirement key={index} annotation="example">
              <ExampleView {...example} />
            </Requirement>
          ))}
          {examples.showMoreButton && <li>{examples.showMoreButton}</li>}
          {goal.checks.map((name) => (
            <Requirement key={name} annotation={<CaseCount check={name} />}>
              passes <code>{name}</code>
            </Requirement>
          ))}
          {goal.requires?.map((expression) => (
            <Requirement key={expression} annotation="precondition">
              <code>{expression}</code>
            </Requirement>
          ))}
          {goal.properties?.map(({ expression }, index) => (
            <Requirement key={index} annotation={`property ${index + 1}`}>
              <code>{expression}</code>
            </Requirement>
          ))}
          {goal.reviews.map((criterion) => (
            <Requirement key={criterion} annotation="review">
              {criterion}
            </Requirement>
          ))}
        </ul>
      </Section>
      {goal.implementation && (
        <Section title="Supplied code">
          <ImplementationView {...goal.implementation} />
        </Section>
      )}
      {records.length > 0 && (
        <Section title="Types">
          {records.map(({ name, fields, alias }) => (
            <code key={name} class="value">
              <span class="tok-type">{name}</span> ={" "}
              {alias ?? (
                <>
                  {"{"}
                  <ParameterList names={fields} />
                  {"}"}
                </>
              )}
            </code>
          ))}
        </Section>
      )}
      <PropertyList
        properties={{
          "Depends on": goal.depends_on.join(", "),
          Capabilities: goal.capabilities.join(", "),
        }}
      />
    </>
  );
}

function Requirement(props: { annotation: ComponentChildren; children: ComponentChildren }) {
  return (
    <li class="result-row">
      <StatusIcon tone="open" />
      <span class="prose">{props.children}</span>
      <span class="muted">{props.annotation}</span>
    </li>
  );
}

function ExampleView({ input_json, expected }: Example) {
  return (
    <>
      <Value>{input_json}</Value>
      {"raises" in expected ? (
        <>
          {" "}
          raises <code class="tok-type">{expected.raises}</code>
        </>
      ) : (
        <>
          {" "}
          gives <Value>{expected.returns_json}</Value>
        </>
      )}
    </>
  );
}

function CaseCount({ check }: { check: string }) {
  const draftCaseCount = listRunnableCases(
    draftChecks.value.find(({ name }) => name === check)?.cases ?? [],
  ).length;
  const sidecarCaseCount = environment.value?.checks.find(({ name }) => name === check)?.cases ?? 0;
  const caseCount = draftCaseCount + sidecarCaseCount;
  const descriptions = [
    ...(caseCount > 0 ? [formatCount(caseCount, "case")] : []),
    ...caseFiles.value.filter((file) => file.check === check && !file.rows).map(({ path }) => path),
  ];
  return (
    <button type="button" class="link" onClick={() => showTab("cases")}>
      {descriptions.join(" and ") || "add cases"}
    </button>
  );
}

/** Renders parameters or record fields in source syntax. */
export function ParameterList({ names }: { names: Parameter[] }) {
  return (
    <>
      {names.map(({ name, type }, index) => (
        <span key={name}>
          {index > 0 && ", "}
          {name}: <span class="tok-type">{type}</span>
        </span>
      ))}
    </>
  );
}
