// The model's clarification questions about the open program, and the user's answers.

import { Activities, type Goal, type Question } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { sidecarProgramId } from "../project/status";
import { connection, requireSidecar } from "../sidecar/connection";
import { observeQuery, reloadQueries } from "../sidecar/query";

const allQuestions = observeQuery(() => {
  const sidecar = connection.value?.sidecar;
  return (
    sidecar && {
      queryKey: ["questions", sidecar.token],
      queryFn: () => new Activities(sidecar).questions(),
    }
  );
}).state;

export const programQuestions = computed(
  () =>
    allQuestions.value.data?.filter(({ program_id }) => program_id === sidecarProgramId.value) ??
    [],
);

/** Returns the answered questions that apply to `goal`, oldest first. */
export function listAnswers(goal: Goal): Question[] {
  return programQuestions.value
    .filter((question) => question.goal === goal.name && question.intent === goal.intent)
    .filter(({ answer }) => answer)
    .toReversed();
}

/** Stores `answer`, replacing any earlier one. Returns `false` if there is no sidecar. */
export async function saveAnswer(question: Question, answer: string): Promise<boolean> {
  const sidecar = requireSidecar();
  if (!sidecar) return false;
  await new Activities(sidecar).answer(question.question_id, answer);
  await reloadQueries("questions");
  return true;
}
