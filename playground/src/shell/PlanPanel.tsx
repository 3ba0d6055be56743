import { compile } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { Braces, Download } from "lucide-preact";
import { debouncedAnalysis } from "../analysis";
import { downloadFile } from "../drafts/files";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { EmptyState } from "../ui/Section";

const MAX_DISPLAYED_LENGTH = 100_000;

const planText = computed(() => {
  const plan =
    debouncedAnalysis.value &&
    compile(debouncedAnalysis.value.source, debouncedAnalysis.value.options).plan;
  return plan && JSON.stringify(plan, null, 2);
});

export function PlanPanel() {
  const text = planText.value;
  if (!text) {
    return (
      <EmptyState icon={Braces} title="The program has errors">
        <p>Only a program without errors has a plan.</p>
      </EmptyState>
    );
  }
  return (
    <div class="page plan">
      <div class="row">
        <p class="muted grow">The checked program, exactly as the sidecar receives it.</p>
        <Button icon={Download} onClick={() => downloadFile("plan.json", `${text}\n`)}>
          Download
        </Button>
      </div>
      {text.length <= MAX_DISPLAYED_LENGTH ? (
        <Code syntax="json">{text}</Code>
      ) : (
        <p class="muted">It is too long to show here.</p>
      )}
    </div>
  );
}
