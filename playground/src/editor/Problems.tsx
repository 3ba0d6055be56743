import type { Analysis, ReportedDiagnostic } from "@nexa-lang/web";
import { Wrench } from "lucide-preact";
import { debouncedAnalysis, diagnostics } from "../analysis";
import { Button } from "../ui/Button";
import { StatusIcon } from "../ui/Status";
import { TextWithCode } from "../ui/Text";
import { goToLocation } from "./commands";
import { getQuickFixes } from "./diagnostics";
import { withEditor } from "./view";

const MAX_LISTED = 50;

export function Problems() {
  const [sourceAnalysis, allDiagnostics] = [debouncedAnalysis.value, diagnostics.value];
  if (!sourceAnalysis || allDiagnostics.length === 0) return null;
  return (
    <ul class="problems" aria-label="Problems">
      {allDiagnostics.slice(0, MAX_LISTED).map((diagnostic, index) => (
        <DiagnosticItem key={index} diagnostic={diagnostic} sourceAnalysis={sourceAnalysis} />
      ))}
      {allDiagnostics.length > MAX_LISTED && (
        <li class="muted">and {allDiagnostics.length - MAX_LISTED} more</li>
      )}
    </ul>
  );
}

function DiagnosticItem({
  diagnostic,
  sourceAnalysis,
}: {
  diagnostic: ReportedDiagnostic;
  sourceAnalysis: Analysis;
}) {
  const { severity, message, hint, code, span, range } = diagnostic;
  const file = span.path === sourceAnalysis.options.path ? "" : `${span.path}:`;
  return (
    <li>
      <button
        type="button"
        class="problem"
        onClick={() => goToLocation({ path: span.path, range })}
      >
        <StatusIcon tone={severity === "error" ? "error" : "warning"} label={severity} />
        <span>
          <TextWithCode>{message}</TextWithCode>
          <small>{`${file}${span.line}:${span.column} ${code}`}</small>
        </span>
        {hint && (
          <span class="muted">
            <TextWithCode>{hint}</TextWithCode>
          </span>
        )}
      </button>
      {getQuickFixes(diagnostic, sourceAnalysis).map(({ title, apply }) => (
        <Button key={title} icon={Wrench} onClick={() => withEditor(apply)}>
          <TextWithCode>{title}</TextWithCode>
        </Button>
      ))}
    </li>
  );
}
