import {
  CircleCheck,
  CircleDashed,
  CircleDot,
  CircleMinus,
  CircleX,
  LoaderCircle,
  TriangleAlert,
} from "lucide-preact";

const ICONS = {
  open: CircleDashed,
  neutral: CircleDot,
  busy: LoaderCircle,
  success: CircleCheck,
  error: CircleX,
  warning: TriangleAlert,
  idle: CircleMinus,
};

export type Tone = keyof typeof ICONS;

export interface Status {
  tone: Tone;
  label: string;
}

/** Each tone has a distinct icon, so no status is conveyed by color alone. */
export function StatusIcon({ tone, label }: { tone: Tone; label?: string }) {
  const Icon = ICONS[tone];
  return (
    <Icon class="status-icon" data-tone={tone} role="img" aria-label={label} aria-hidden={!label} />
  );
}

export function Badge({ tone, label }: Status) {
  return (
    <span class="badge" data-tone={tone}>
      <StatusIcon tone={tone} />
      {label}
    </span>
  );
}
