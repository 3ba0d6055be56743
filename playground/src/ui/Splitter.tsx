import { signal } from "@preact/signals";
import { localStore } from "../drafts/storage";

const STORAGE_KEY = "nexa.split";
const [MIN_PERCENT, MAX_PERCENT] = [25, 75];

/** The editor width as a percentage of the window width. */
export const splitPercent = signal(Number(localStore.getItem(STORAGE_KEY)) || 50);

function setSplitPercent(percent: number): void {
  splitPercent.value = Math.min(MAX_PERCENT, Math.max(MIN_PERCENT, percent));
  localStore.setItem(STORAGE_KEY, String(splitPercent.value));
}

export function Splitter() {
  return (
    <hr
      class="splitter"
      tabIndex={0}
      aria-label="Width of the editor"
      aria-orientation="vertical"
      aria-valuemin={MIN_PERCENT}
      aria-valuemax={MAX_PERCENT}
      aria-valuenow={Math.round(splitPercent.value)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (currentTarget.hasPointerCapture(pointerId))
          setSplitPercent((clientX / innerWidth) * 100);
      }}
      onKeyDown={({ key }) => {
        if (key === "ArrowLeft") setSplitPercent(splitPercent.value - 2);
        if (key === "ArrowRight") setSplitPercent(splitPercent.value + 2);
      }}
    />
  );
}
