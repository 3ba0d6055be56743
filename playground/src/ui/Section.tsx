import type { Failure } from "@nexa-lang/web";
import type { LucideIcon } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import { adaptToPage } from "./hints";
import { StatusIcon, type Tone } from "./Status";
import { TextWithCode } from "./Text";

interface TitledProps {
  title: string;
  children?: ComponentChildren;
}

export function Section({ title, children }: TitledProps) {
  return (
    <section class="section" aria-label={title}>
      <h3 class="section-label">{title}</h3>
      {children}
    </section>
  );
}

export function Callout({ tone, title, children }: TitledProps & { tone: Tone }) {
  return (
    <div class="callout" data-tone={tone}>
      <StatusIcon tone={tone} />
      <div class="stack">
        <strong class="prose">
          <TextWithCode>{title}</TextWithCode>
        </strong>
        {children}
      </div>
    </div>
  );
}

/** A full-width row under the header, for a state that concerns the whole page. */
export function Banner(props: { tone: Tone; label: string; children: ComponentChildren }) {
  return (
    <section class="banner row" data-tone={props.tone} aria-label={props.label} aria-live="polite">
      <StatusIcon tone={props.tone} />
      {props.children}
    </section>
  );
}

export function Notice({ children }: { children: string }) {
  return (
    <p class="notice">
      <StatusIcon tone="warning" />
      <span class="prose">
        <TextWithCode>{children}</TextWithCode>
      </span>
    </p>
  );
}

/** The placeholder of a panel that has no content. */
export function EmptyState({ icon: Icon, title, children }: TitledProps & { icon: LucideIcon }) {
  return (
    <div class="empty">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function FailureAlert({ failure }: { failure: Failure | null | undefined }) {
  if (!failure) return null;
  const { error, message, hint } = adaptToPage(failure);
  return (
    <div role="alert">
      <Callout tone="error" title={message}>
        {hint && (
          <p class="prose">
            <TextWithCode>{hint}</TextWithCode>
          </p>
        )}
        {error && <code class="muted">{error}</code>}
      </Callout>
    </div>
  );
}

/** Renders `properties` as a description list, omitting empty values. */
export function PropertyList({ properties }: { properties: Record<string, ComponentChildren> }) {
  return (
    <dl class="property-list">
      {Object.entries(properties)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
