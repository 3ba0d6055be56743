import type { Goal, GoalResult, Question as StoredQuestion } from "@nexa-lang/web";
import { getProgramSignal } from "../drafts/programSignal";
import { TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { Callout, Section } from "../ui/Section";
import { Text } from "../ui/Text";
import { listAnswers, programQuestions, saveAnswer } from "./answers";

export interface QuestionProps {
  running: boolean;
  /** Restarts the job after the answer is submitted. */
  onAnswered: () => void;
}

export function Question({ result, running, onAnswered }: QuestionProps & { result: GoalResult }) {
  const question = programQuestions.value.find(
    ({ goal, question }) => goal === result.goal_name && question === result.clarification,
  );
  return (
    <Callout tone="warning" title="The model has a question">
      <p class="prose">
        <Text>{result.clarification}</Text>
      </p>
      {!running && question && (
        <AnswerForm question={question} action="Answer and go on" onSaved={onAnswered} />
      )}
    </Callout>
  );
}

/** Renders the answers that the model receives with the intent of `goal`. */
export function Answers({ goal }: { goal: Goal }) {
  const questions = listAnswers(goal);
  if (questions.length === 0) return null;
  return (
    <Section title="Answers">
      {questions.map((question) => (
        <div key={question.question_id} class="card">
          <p class="prose">
            <Text>{question.question}</Text>
          </p>
          {question.request && (
            <p class="prose muted">
              Only for the request <Text>{question.request}</Text>
            </p>
          )}
          <AnswerForm question={question} action="Save the answer" />
        </div>
      ))}
    </Section>
  );
}

function AnswerForm(props: { question: StoredQuestion; action: string; onSaved?: () => void }) {
  const { question, action, onSaved } = props;
  // The stored answer is in the name, so that an answer from another client replaces the text.
  const name = `answer ${question.question_id} ${question.answer}`;
  const answer = getProgramSignal(name, question.answer ?? "");
  async function submitAnswer() {
    if (!(await saveAnswer(question, answer.value))) return;
    answer.value = question.answer ?? "";
    onSaved?.();
  }
  return (
    <Form action={action} onSubmit={submitAnswer}>
      <TextAreaField label="Your answer" value={answer} />
    </Form>
  );
}
