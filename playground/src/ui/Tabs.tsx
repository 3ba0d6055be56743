import { moveFocus } from "./keys";
import { StatusIcon, type Tone } from "./Status";

export interface Tab<Id> {
  id: Id;
  label: string;
  count?: number;
  tone?: Tone;
}

interface TabsProps<Id> {
  label: string;
  tabs: Tab<Id>[];
  selected: Id;
  onSelect: (id: Id) => void;
}

export function Tabs<Id extends string | number>({
  label,
  tabs,
  selected,
  onSelect,
}: TabsProps<Id>) {
  return (
    <div
      class="tabs"
      role="tablist"
      aria-label={label}
      onKeyDown={(event) => {
        const buttons = [...event.currentTarget.querySelectorAll("button")];
        moveFocus(event, buttons, ["ArrowLeft", "ArrowRight"])?.click();
      }}
    >
      {tabs.map(({ id, label, count, tone }) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={id === selected}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
        >
          {tone && <StatusIcon tone={tone} />}
          {label}
          {count ? <span class="count">{count}</span> : null}
        </button>
      ))}
    </div>
  );
}
