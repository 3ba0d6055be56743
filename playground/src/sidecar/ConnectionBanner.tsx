import { Banner } from "../ui/Section";
import { connectionFailure } from "./connection";

export function ConnectionBanner() {
  const failure = connectionFailure.value;
  if (!failure) return null;
  const cause =
    failure.error === "unauthorized" ? "The sidecar was restarted." : "The sidecar has stopped.";
  return (
    <Banner tone="error" label="Connection">
      <span class="grow">
        <strong>{cause}</strong> To sign in, run <code class="inline-code">nexa serve --open</code>,
        or paste the link that it prints into this tab. Your edits are kept.
      </span>
    </Banner>
  );
}
