import type { HardenQuestion, NewCase } from "@nexa-lang/web";
import { exampleException, target } from "../analysis";
import { projectPath } from "../drafts/current";
import type { DraftCase } from "../drafts/draft";
import { getProgramSignal } from "../drafts/programSignal";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { Field } from "../ui/Field";
import { Form } from "../ui/Form";
import { FailureAlert, Notice } from "../ui/Section";
import { StatusIcon } from "../ui/Status";
import { TextWithCode } from "../ui/Text";
import { useAction } from "../ui/useAction";
import { addCase, findCase, normalizeJson } from "./answer";
import { Outcome } from "./Outcome";

interface Props {
  buildId: string;
  goal: string;
  question: HardenQuestion;
}

type Answer = Pick<NewCase, "expected_json" | "raises" | "out_of_domain">;

const SOURCE_LABELS = new Map([
  ["locked", "this code"],
  ["mutant", "a mutant"],
]);

/** Renders a question with its choices, or with its case once the program has one for the input. */
export function QuestionCard(props: Props) {
  const { goal, question } = props;
  const found = findCase(goal, question.input_json);
  return (
    <section class="card" aria-label={`Question ${question.call}`}>
      <Code syntax={target.value} wrap>
        {question.call}
      </Code>
      {found ? <AddedCase {...found} question={question} /> : <Choices {...props} />}
    </section>
  );
}

function Choices({ buildId, goal, question }: Props) {
  const { input_json, reason, outcomes } = question;
  const { runAction, isBusy, failure } = useAction();
  const submitAnswer = (answer: Answer) => addCase(buildId, { goal, input_json, ...answer });
  const createAnswerHandler = (answer: Answer) => () => runAction(() => submitAnswer(answer));
  const otherAnswer = getProgramSignal(`case ${goal} ${input_json}`, "");
  function submitOtherAnswer() {
    const raises = /^\s*raises\s+(.*)/.exec(otherAnswer.value)?.[1]?.trim();
    return submitAnswer(raises ? { raises } : { expected_json: otherAnswer.value });
  }
  return (
    <>
      <p class="prose muted">
        <TextWithCode>{reason}</TextWithCode>
      </p>
      <div class="choices">
        {outcomes.map((outcome, index) => {
          const { expected_json, raises, error, sources } = outcome;
          return (
            <Button
              key={index}
              disabled={isBusy || Boolean(error)}
              onClick={createAnswerHandler({ expected_json, raises })}
            >
              <Outcome outcome={outcome} />{" "}
              <small class="muted">
                {sources.map((source) => SOURCE_LABELS.get(source) ?? source).join(", ")}
              </small>
            </Button>
          );
        })}
        {projectPath.value && (
          <Button disabled={isBusy} onClick={createAnswerHandler({ out_of_domain: true })}>
            The input is invalid
          </Button>
        )}
      </div>
      <FailureAlert failure={failure} />
      <details>
        <summary>Another answer</summary>
        <Form action="Add the case" onSubmit={submitOtherAnswer}>
          <Field
            label="A JSON value, or raises NAME"
            placeholder={`raises ${exampleException.value}`}
            value={otherAnswer}
          />
        </Form>
      </details>
    </>
  );
}

function AddedCase(props: { check: string; draftCase: DraftCase; question: HardenQuestion }) {
  const { check, draftCase, question } = props;
  const { outcome, expected } = draftCase;
  const answer =
    outcome === "raises" ? { raises: expected } : { expected_json: normalizeJson(expected) };
  const [lockedOutcome] = question.outcomes;
  const isConfirmed = answer.raises
    ? answer.raises === lockedOutcome?.raises
    : answer.expected_json === normalizeJson(lockedOutcome?.expected_json ?? "");
  return (
    <>
      <p class="notice">
        <StatusIcon tone="success" />
        <span>
          Added to <code>{check}</code>:{" "}
          {outcome === "out_of_domain" ? "an invalid input" : <Outcome outcome={answer} />}
        </span>
      </p>
      {outcome !== "out_of_domain" && !isConfirmed && (
        <Notice>The hardened code gave another answer. A build tests it again.</Notice>
      )}
    </>
  );
}
