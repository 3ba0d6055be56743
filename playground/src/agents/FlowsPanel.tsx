import { type OutlineStep, type OutlineStepKind, outline } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import {
  Bot,
  Brackets,
  GitFork,
  type LucideIcon,
  Repeat,
  ShieldCheck,
  Split,
  SquareFunction,
  Workflow,
} from "lucide-preact";
import { debouncedAnalysis } from "../analysis";
import { draftName } from "../drafts/current";
import { revealLine } from "../editor/view";
import { EmptyState } from "../ui/Section";
import { usePagination } from "../ui/usePagination";

const ICONS: Record<OutlineStepKind, LucideIcon> = {
  agent: Bot,
  call: SquareFunction,
  check: ShieldCheck,
  parallel: GitFork,
  choice: Split,
  loop: Repeat,
  scope: Brackets,
};

const flows = computed(() =>
  debouncedAnalysis.value
    ? outline(debouncedAnalysis.value.source, debouncedAnalysis.value.options)
    : [],
);

export function FlowsPanel() {
  const { visibleItems, showMoreButton } = usePagination(flows.value, 30);
  if (flows.value.length === 0) {
    return (
      <EmptyState icon={Workflow} title="No flows yet">
        <p>
          Each <code>flow</code> is drawn here. For a program of goals, begin with{" "}
          <code>language "3.0"</code>.
        </p>
      </EmptyState>
    );
  }
  return (
    <div class="page">
      {visibleItems.map(({ name, parameters, steps }) => (
        <section key={name} class="section" aria-label={`Flow ${name}`}>
          <h2 class="mono title">
            <span class="tok-keyword">flow</span> <span class="tok-function">{name}</span>
            {parameters.length > 0 && `(${parameters.join(", ")})`}
          </h2>
          <div class="flow">
            <Steps steps={steps} />
          </div>
        </section>
      ))}
      {showMoreButton}
    </div>
  );
}

function Steps({ steps }: { steps: OutlineStep[] }) {
  const { visibleItems, showMoreButton } = usePagination(steps, 50);
  if (steps.length === 0) return <p class="muted flow-empty">no agents or calls</p>;
  return (
    <ol class="flow-steps">
      {visibleItems.map((step, index) => (
        <li key={index}>
          <Step {...step} />
        </li>
      ))}
      {showMoreButton && <li>{showMoreButton}</li>}
    </ol>
  );
}

function Step({ kind, label, span, branches }: OutlineStep) {
  const Icon = ICONS[kind];
  return (
    <div class={branches.length > 0 ? "flow-group" : "flow-step"} data-kind={kind}>
      <button type="button" onClick={() => span.path === draftName.value && revealLine(span.line)}>
        <Icon role="img" aria-label={kind} aria-hidden={false} />
        <code>{label}</code>
      </button>
      {branches.length > 0 && (
        <ul class="flow-branches">
          {branches.map((branch, index) => (
            <li key={index}>
              {branch.label && <small class="muted">{branch.label}</small>}
              <Steps steps={branch.steps} />
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
