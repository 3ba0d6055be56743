import { Hammer, Moon, Play, Save, Sun } from "lucide-preact";
import { language } from "../analysis";
import { CancelButton } from "../jobs/CancelButton";
import logo from "../logo.svg";
import { edits } from "../project/edits";
import { saveProject } from "../project/save";
import { Button, IconButton } from "../ui/Button";
import { MODIFIER } from "../ui/keys";
import { isDarkTheme, toggleTheme } from "../ui/theme";
import { ExamplesMenu, ProgramsMenu } from "./Menus";
import { runningPrimaryJob, startPrimaryJob } from "./primaryJob";
import { ShareButton } from "./Share";

export function Header() {
  const isAgent = language.value === "2.4";
  return (
    <header class="header">
      <h1 class="brand">
        <img src={logo} alt="Nexa playground" width="26" height="26" />
        <span class="wide-only" aria-hidden="true">
          Nexa
        </span>
      </h1>
      <ProgramsMenu />
      <ExamplesMenu />
      <span class="align-end" />
      {edits.value.size > 0 && (
        <Button
          icon={Save}
          title={`${MODIFIER}+S saves ${[...edits.value.keys()].join(", ")}`}
          onClick={saveProject}
        >
          Save
        </Button>
      )}
      <ShareButton />
      <IconButton
        icon={isDarkTheme.value ? Sun : Moon}
        label={isDarkTheme.value ? "Use the light theme" : "Use the dark theme"}
        onClick={toggleTheme}
      />
      {runningPrimaryJob.value ? (
        <CancelButton job={runningPrimaryJob.value} />
      ) : (
        <Button
          icon={isAgent ? Play : Hammer}
          variant="primary"
          title={`${MODIFIER}+Enter`}
          onClick={startPrimaryJob}
        >
          {isAgent ? "Run" : "Build"}
        </Button>
      )}
    </header>
  );
}
