import type { ObservedOutcome } from "@nexa-lang/web";
import { Value } from "../ui/Code";
import { Text } from "../ui/Text";

export function Outcome({ outcome }: { outcome: Partial<ObservedOutcome> }) {
  const { expected_json, raises, error } = outcome;
  if (expected_json) return <Value>{expected_json}</Value>;
  return (
    <span>
      {raises ? "raises " : "fails: "}
      <code class="tok-type">
        <Text>{raises ?? error ?? ""}</Text>
      </code>
    </span>
  );
}
