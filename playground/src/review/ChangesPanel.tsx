import { Maintenance } from "@nexa-lang/web";
import { GitPullRequest } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { lastValidProgram } from "../analysis";
import { getUnattributedFailure } from "../build/progress";
import { NamedResolution } from "../goals/Resolution";
import { CancelButton } from "../jobs/CancelButton";
import { connection } from "../sidecar/connection";
import { useQuery } from "../sidecar/query";
import { Code } from "../ui/Code";
import { Field, SelectField, TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { formatCount, formatTimestamp } from "../ui/format";
import { EmptyState, FailureAlert, Section } from "../ui/Section";
import { Badge } from "../ui/Status";
import { Text } from "../ui/Text";
import { changeForm, changeJob, readChangeForm, requestChange, selectedProposalId } from "./change";
import { Review } from "./Review";
import { getProposalStatus } from "./status";

export function ChangesPanel() {
  const { sidecar, repositories = [] } = connection.value ?? {};
  const maintenance = useMemo(() => sidecar && new Maintenance(sidecar), [sidecar]);
  if (!maintenance || repositories.length === 0) {
    return (
      <EmptyState icon={GitPullRequest} title="No repository is configured">
        <p>Pass a repository when starting the sidecar.</p>
        <Code>nexa serve --open --repository DIR</Code>
      </EmptyState>
    );
  }
  if (selectedProposalId.value) {
    return (
      <Review
        key={selectedProposalId.value}
        id={selectedProposalId.value}
        maintenance={maintenance}
      />
    );
  }
  return (
    <div class="page">
      {!changeJob.getState()?.running && <RequestForm repositories={repositories} />}
      <Progress />
      <Proposals maintenance={maintenance} />
    </div>
  );
}

function RequestForm({ repositories }: { repositories: string[] }) {
  if (!lastValidProgram.value?.handlers.length) {
    return (
      <p class="muted">
        To ask for a change, open a program with an <code>on change_request</code> handler, such as
        the example of repository maintenance.
      </p>
    );
  }
  return (
    <div class="card">
      <Form action="Propose a patch" onSubmit={() => requestChange(readChangeForm())}>
        <TextAreaField label="What should change" value={changeForm.request} />
        <div class="fields">
          <SelectField
            label="Repository"
            options={repositories}
            value={changeForm.repository.value ?? repositories[0]}
            onChange={(name) => {
              changeForm.repository.value = name;
            }}
          />
          <Field label="May change" placeholder="src, docs/*.md" value={changeForm.include} />
          <Field label="May only read" placeholder="tests" value={changeForm.read} optional />
        </div>
      </Form>
    </div>
  );
}

function Progress() {
  const state = changeJob.getState();
  if (!state) return null;
  const { running, context, data } = state;
  return (
    <>
      {running && (
        <div class="row">
          <Badge tone="busy" label="Working" />
          <span class="grow prose">{context.request}</span>
          {data.files !== undefined && <span class="muted">{formatCount(data.files, "file")}</span>}
          <CancelButton job={state} />
        </div>
      )}
      <FailureAlert failure={getUnattributedFailure(state)} />
      {[...data.progress]
        .filter(([, progress]) => running || progress.result?.status !== "accepted")
        .map(([name, progress]) => (
          <NamedResolution
            key={name}
            name={name}
            progress={progress}
            running={running}
            onAnswered={() => requestChange(context)}
          />
        ))}
    </>
  );
}

function Proposals({ maintenance }: { maintenance: Maintenance }) {
  const { data: proposals = [], failure } = useQuery(["proposals", maintenance.sidecar.token], () =>
    maintenance.proposals(),
  );
  if (proposals.length === 0) return <FailureAlert failure={failure} />;
  return (
    <Section title="Proposals">
      <ul class="result-list">
        {proposals
          .toSorted((a, b) => b.created_at - a.created_at)
          .map(({ proposal_id, request, repository, paths, created_at, status }) => (
            <li key={proposal_id}>
              <button
                type="button"
                class="proposal"
                onClick={() => {
                  selectedProposalId.value = proposal_id;
                }}
              >
                <span class="truncated">
                  <Text>{request}</Text>
                </span>
                <Badge {...getProposalStatus(status)} />
                <small class="muted">
                  {repository} · {formatCount(paths.length, "file")} · {formatTimestamp(created_at)}
                </small>
              </button>
            </li>
          ))}
      </ul>
    </Section>
  );
}
