import type { Maintenance, ProposalReview } from "@nexa-lang/web";
import { signal, useSignal } from "@preact/signals";
import { FileCheck, Undo2 } from "lucide-preact";
import { localStore } from "../drafts/storage";
import { Button } from "../ui/Button";
import { Field, TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { formatCount, formatTimestamp } from "../ui/format";
import { Callout, FailureAlert } from "../ui/Section";
import { useAction } from "../ui/useAction";
import { requestRevision } from "./change";

const ACTOR_KEY = "nexa.actor";
const actor = signal(localStore.getItem(ACTOR_KEY) ?? "");

interface DecisionProps {
  review: ProposalReview;
  maintenance: Maintenance;
  onChange: () => void;
}

/** Renders the actions on a proposal. Approving and applying create separate records. */
export function Decision({ review, maintenance, onChange }: DecisionProps) {
  const { proposal_id: id, status, journal, repository } = review;
  const { runAction, isBusy, failure } = useAction();
  const revision = useSignal("");
  // A failed request can also change the proposal's status, for example to `conflict`.
  const createActionHandler = (operation: () => Promise<unknown>) => () =>
    runAction(() => operation().finally(onChange));
  const validGrant = review.grants.findLast(
    ({ revoked, grant }) => !revoked && grant.expires_at * 1000 > Date.now(),
  );
  const fileCountLabel = formatCount(review.paths.length, "file");
  const isPartial = status === "interrupted" || status === "conflict";
  const awaitsGrant = status === "awaiting_approval" || (status === "interrupted" && !validGrant);
  const isOpen = status === "awaiting_approval" || status === "approved";
  const awaitsApply = status === "approved" || status === "interrupted";

  async function approveProposal() {
    localStore.setItem(ACTOR_KEY, actor.value);
    await maintenance.approve(id, { actor: actor.value });
    onChange();
  }

  if (review.baseline_conflict) {
    return (
      <section aria-label="Decision">
        <Callout tone="warning" title={`Out of date: ${review.baseline_conflict}`}>
          <p>Revert that change, or request a new patch.</p>
        </Callout>
      </section>
    );
  }
  return (
    <section class="card" aria-label="Decision">
      {status === "applied" && (
        <Callout tone="success" title={`Wrote ${fileCountLabel} in ${repository}`} />
      )}
      {status === "undone" && <Callout tone="idle" title="The files are as they were before" />}
      {status === "rejected" && <Callout tone="idle" title="This proposal was rejected" />}
      {status === "superseded" && <Callout tone="idle" title="A revision replaces this proposal" />}
      {status === "stale" && (
        <Callout
          tone="idle"
          title="The program changed after this proposal. Request a new patch."
        />
      )}
      {isPartial && (
        <Callout tone="error" title={journal?.reason || "The patch was only partially applied"} />
      )}
      {awaitsGrant &&
        (maintenance.sidecar.approvalToken ? (
          <Form action="Approve" onSubmit={approveProposal} primary>
            <p class="muted">An approval is for exactly this diff, and writes nothing yet.</p>
            <Field label="Your name, for the record" value={actor} />
          </Form>
        ) : (
          <Callout tone="idle" title="Only the page that `nexa serve --open` opens can approve" />
        ))}
      {validGrant && awaitsApply && (
        <>
          <p>
            Approved by {validGrant.grant.actor}, until{" "}
            {formatTimestamp(validGrant.grant.expires_at)}.
          </p>
          <div class="row">
            <Button
              icon={FileCheck}
              variant="primary"
              disabled={isBusy}
              onClick={createActionHandler(() =>
                maintenance.apply(id, validGrant.grant_id, { resume: isPartial }),
              )}
            >
              Apply to {repository}
            </Button>
            <Button
              disabled={isBusy}
              onClick={createActionHandler(() => maintenance.revoke(validGrant.grant_id))}
            >
              Revoke
            </Button>
          </div>
        </>
      )}
      {(status === "applied" || isPartial) && (
        <div class="row">
          {isPartial && (
            <Button disabled={isBusy} onClick={createActionHandler(() => maintenance.recover(id))}>
              Recover
            </Button>
          )}
          <Button
            icon={Undo2}
            disabled={isBusy}
            onClick={createActionHandler(() => maintenance.undo(id))}
          >
            Undo
          </Button>
        </div>
      )}
      {isOpen && (
        <>
          <Form action="Revise" onSubmit={() => requestRevision(id, revision.value)}>
            <TextAreaField label="What should change about this patch" value={revision} />
          </Form>
          <div class="row">
            <Button
              variant="danger"
              disabled={isBusy}
              onClick={createActionHandler(() => maintenance.reject(id))}
            >
              Reject
            </Button>
          </div>
        </>
      )}
      <FailureAlert failure={failure} />
    </section>
  );
}
