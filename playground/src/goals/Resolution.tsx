import type { GoalResult } from "@nexa-lang/web";
import type { ComponentChildren } from "preact";
import { type GoalProgress, isDependencyBlocked } from "../build/progress";
import { Code } from "../ui/Code";
import { FailureAlert, Section } from "../ui/Section";
import { Badge } from "../ui/Status";
import { Attempts, Requests } from "./Attempts";
import { Question, type QuestionProps } from "./Question";
import { getProgressStatus } from "./status";

interface ResolutionProps extends QuestionProps {
  progress: GoalProgress;
  children?: ComponentChildren;
}

/** Renders the attempts, model requests and result of one goal. */
export function Resolution({ progress, children, ...question }: ResolutionProps) {
  const { result } = progress;
  // A blocked goal repeats its dependency's question, which is answered in that goal's view.
  if (result?.clarification && isDependencyBlocked(result)) return null;
  return (
    <>
      {result?.clarification ? (
        <Question result={result} {...question} />
      ) : (
        <FailureAlert failure={result?.failure} />
      )}
      <Attempts progress={progress} running={question.running} />
      {children}
      <Requests progress={progress} running={question.running} />
    </>
  );
}

/** Renders a `Resolution` under the name and status of its goal. */
export function NamedResolution({ name, ...resolution }: ResolutionProps & { name: string }) {
  return (
    <section class="stack" aria-label={`Goal ${name}`}>
      <div class="heading">
        <h2 class="mono title tok-function">{name}</h2>
        <Badge {...getProgressStatus(resolution.progress, resolution.running)} />
      </div>
      <Resolution {...resolution} />
    </section>
  );
}

export function ResultValue({ result }: { result: GoalResult | undefined }) {
  if (result?.status !== "accepted") return null;
  return (
    <Section title="Value">
      <Code syntax="json" wrap>
        {result.output_json}
      </Code>
    </Section>
  );
}
