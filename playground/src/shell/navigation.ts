import { signal } from "@preact/signals";
import { createSessionSignal } from "../drafts/storage";

export type TabId = "source" | "goals" | "cases" | "harden" | "changes" | "flows" | "run" | "plan";

const narrowScreenQuery = matchMedia("(width < 820px)");

/** Whether the viewport fits only one pane, in which case the source is rendered as a tab. */
export const isNarrowScreen = signal(narrowScreenQuery.matches);
narrowScreenQuery.addEventListener("change", ({ matches }) => {
  isNarrowScreen.value = matches;
});

/** The last selected tab. While it is hidden, the first visible tab is rendered instead. */
export const selectedTab = createSessionSignal<TabId>("nexa.tab", "source");
export const selectedGoal = createSessionSignal<string>("nexa.goal", "");

export function showTab(tab: TabId): void {
  selectedTab.value = tab;
}
