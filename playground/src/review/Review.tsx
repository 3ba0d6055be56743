import type { Maintenance, ProposalReview } from "@nexa-lang/web";
import { ArrowLeft, Download } from "lucide-preact";
import { downloadFile } from "../drafts/files";
import { CaseTable, Evidence } from "../goals/Evidence";
import { reloadQueries, useQuery } from "../sidecar/query";
import { Button, IconButton } from "../ui/Button";
import { formatCount, formatTimestamp } from "../ui/format";
import { Callout, FailureAlert, Section } from "../ui/Section";
import { Badge } from "../ui/Status";
import { Text } from "../ui/Text";
import { selectedProposalId } from "./change";
import { Decision } from "./Decision";
import { Diff } from "./Diff";
import { ReplayNotice } from "./ReplayNotice";
import { getProposalStatus } from "./status";
import { ChangedTests, TestLists } from "./Tests";

/** Renders the request, diff, evidence and approval actions of proposal `id`. */
export function Review({ id, maintenance }: { id: string; maintenance: Maintenance }) {
  const { data: review, failure } = useQuery(["review", id], () => maintenance.review(id));
  const closeReview = () => {
    selectedProposalId.value = undefined;
  };
  const reloadReview = () => reloadQueries("review");
  return (
    <>
      <div class="summary row">
        <IconButton icon={ArrowLeft} label="All changes" onClick={closeReview} />
        {review && (
          <>
            <output aria-label="Proposal">
              <Badge {...getProposalStatus(review.baseline_conflict ? "stale" : review.status)} />
            </output>
            <span class="muted grow">
              {review.repository} · {id.slice(0, 12)} · {formatTimestamp(review.created_at)}
            </span>
            <Button
              icon={Download}
              variant="ghost"
              onClick={() => downloadFile(`${id.slice(0, 12)}.patch`, review.diff)}
            >
              Patch
            </Button>
          </>
        )}
      </div>
      <div class="page">
        <FailureAlert failure={failure} />
        {review && (
          <>
            <ReplayNotice id={id} />
            <ProposalDetails review={review} />
            <Decision review={review} maintenance={maintenance} onChange={reloadReview} />
          </>
        )}
      </div>
    </>
  );
}

function ProposalDetails({ review }: { review: ProposalReview }) {
  const { request, warnings, admission, diff, paths, basis, evidence, checks, tests } = review;
  return (
    <>
      <Section title="Request">
        <p class="prose">
          <Text>{request}</Text>
        </p>
      </Section>
      {warnings.map((warning) => (
        <Callout key={warning} tone="warning" title={warning} />
      ))}
      {!admission.accepted && (
        <Callout tone="error" title="The evidence is no longer valid">
          <code>{admission.reasons.join(", ")}</code>
        </Callout>
      )}
      <ChangedTests tests={tests?.changed ?? []} />
      <Section title={`Diff of ${formatCount(paths.length, "file")}`}>
        <Diff diff={diff} />
      </Section>
      <Section title={`Evidence: ${basis}`}>
        {tests && <TestLists tests={tests} />}
        <Evidence
          requirementResults={evidence.map(({ record, cases }) => ({
            record,
            cases,
            reused: false,
          }))}
        />
        {checks.map(({ name, before }) => (
          <details key={name}>
            <summary>
              <span>
                Before the patch, <code>{name}</code> passed{" "}
                {before.filter(({ passed }) => passed).length} of{" "}
                {formatCount(before.length, "case")}
              </span>
            </summary>
            <CaseTable cases={before} />
          </details>
        ))}
      </Section>
    </>
  );
}
