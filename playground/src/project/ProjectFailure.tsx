import { connectionFailure } from "../sidecar/connection";
import { Banner } from "../ui/Section";
import { TextWithCode } from "../ui/Text";
import { programStatus } from "./status";

/** Renders an error in the open program's saved environment file, case files or lockfile. */
export function ProjectFailure() {
  const failure = programStatus.value.failure ?? programStatus.value.data?.failure;
  // The editor shows the errors of the source.
  if (!failure || failure.error === "source_invalid" || connectionFailure.value) return null;
  return (
    <Banner tone="error" label="Project error">
      <span class="grow prose">
        <TextWithCode>{[failure.message, failure.hint].filter(Boolean).join("; ")}</TextWithCode>
      </span>
    </Banner>
  );
}
