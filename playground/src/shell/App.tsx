import { computed } from "@preact/signals";
import type { FunctionComponent } from "preact";
import { FlowsPanel } from "../agents/FlowsPanel";
import { RunPanel } from "../agents/RunPanel";
import { language, lastValidProgram } from "../analysis";
import { CasesPanel } from "../cases/CasesPanel";
import { currentId, draftChecks, projectPath } from "../drafts/current";
import { Editor } from "../editor/Editor";
import { Problems } from "../editor/Problems";
import { GoalsPanel } from "../goals/GoalsPanel";
import { HardenPanel } from "../hardening/HardenPanel";
import { BackgroundJobs } from "../jobs/BackgroundJobs";
import { Conflicts } from "../project/Conflicts";
import { ProjectFailure } from "../project/ProjectFailure";
import { ChangesPanel } from "../review/ChangesPanel";
import { ConnectionBanner } from "../sidecar/ConnectionBanner";
import { ConnectionDialog } from "../sidecar/ConnectionDialog";
import { connection } from "../sidecar/connection";
import { Splitter, splitPercent } from "../ui/Splitter";
import { type Tab, Tabs } from "../ui/Tabs";
import { Toast } from "../ui/Toast";
import { Header } from "./Header";
import { isNarrowScreen, selectedTab, showTab, type TabId } from "./navigation";
import { PlanPanel } from "./PlanPanel";
import { StatusBar } from "./StatusBar";

const hasChanges = computed(() =>
  Boolean(lastValidProgram.value?.handlers.length || connection.value?.repositories.length),
);

const tabs = computed(() => {
  const isAgent = language.value === "2.4";
  const usedNames = new Set(lastValidProgram.value?.goals.flatMap(({ checks }) => checks));
  const listedChecks = draftChecks.value.filter(
    ({ name }) => !projectPath.value || usedNames.has(name),
  );
  const caseCount = listedChecks.reduce((count, check) => count + check.cases.length, 0);
  const allTabs: (Tab<TabId> & { isVisible: boolean; Panel?: FunctionComponent })[] = [
    { id: "source", label: "Source", isVisible: isNarrowScreen.value },
    { id: "goals", label: "Goals", isVisible: !isAgent, Panel: GoalsPanel },
    { id: "cases", label: "Cases", isVisible: !isAgent, Panel: CasesPanel, count: caseCount },
    { id: "harden", label: "Harden", isVisible: !isAgent, Panel: HardenPanel },
    { id: "flows", label: "Flows", isVisible: isAgent, Panel: FlowsPanel },
    { id: "run", label: "Run", isVisible: isAgent, Panel: RunPanel },
    { id: "changes", label: "Changes", isVisible: hasChanges.value, Panel: ChangesPanel },
    { id: "plan", label: "Plan", isVisible: true, Panel: PlanPanel },
  ];
  return allTabs.filter(({ isVisible }) => isVisible);
});

export function App() {
  const tab = tabs.value.find(({ id }) => id === selectedTab.value) ?? tabs.value[0];
  if (!tab) return null;
  return (
    <div class="app" data-tab={tab.id} style={{ "--split": `${splitPercent.value}%` }}>
      <Header />
      <div class="banners">
        <ConnectionBanner />
        <Conflicts />
        <ProjectFailure />
        <BackgroundJobs />
      </div>
      <main class="source">
        <Editor />
        <Problems />
      </main>
      <Splitter />
      <div class="side">
        <Tabs label="Panels" tabs={tabs.value} selected={tab.id} onSelect={showTab} />
        <div
          key={`${tab.id} ${currentId.value}`}
          class="panel"
          role="tabpanel"
          aria-label={tab.label}
        >
          {tab.Panel && <tab.Panel />}
        </div>
      </div>
      <StatusBar />
      <ConnectionDialog />
      <Toast />
    </div>
  );
}
