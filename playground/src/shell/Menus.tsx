import { useSignal } from "@preact/signals";
import {
  BookOpen,
  Download,
  ExternalLink,
  FileCode,
  FilePlus,
  FolderInput,
  FolderOpen,
  Pencil,
  Trash2,
} from "lucide-preact";
import type { FunctionComponent } from "preact";
import {
  createDraft,
  currentDraft,
  currentId,
  deleteDraft,
  draftName,
  openDraft,
  projectPath,
  renameDraft,
  selectProgram,
} from "../drafts/current";
import { BLANK_DRAFT, EXAMPLES } from "../drafts/examples";
import { chooseSourceFile, downloadFile } from "../drafts/files";
import { sortedDrafts } from "../drafts/store";
import { project } from "../project/disk";
import { edits } from "../project/edits";
import { projectPrograms } from "../project/programs";
import { OpenInSidecarDialog, SaveToProjectDialog } from "../project/Transfer";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Form } from "../ui/Form";
import { Menu, type MenuItem } from "../ui/Menu";
import { showToast } from "../ui/toasts";

type DialogComponent = FunctionComponent<{ onClose: () => void }>;

export function ProgramsMenu() {
  const dialog = useSignal<DialogComponent | undefined>(undefined);
  const createDialogSetter = (component: DialogComponent | undefined) => () => {
    dialog.value = component;
  };
  const downloadSource = () => downloadFile(currentDraft.value.name, currentDraft.value.source);
  const actions = [
    { label: "New program", icon: FilePlus, run: () => createDraft(BLANK_DRAFT) },
    { label: "Open a file…", icon: FolderOpen, run: chooseSourceFile },
    { label: "Download", icon: Download, run: downloadSource },
  ];
  const draftActions = [
    project.value
      ? {
          label: "Save to the project…",
          icon: FolderInput,
          run: createDialogSetter(SaveToProjectDialog),
        }
      : {
          label: "Open in a sidecar…",
          icon: ExternalLink,
          run: createDialogSetter(OpenInSidecarDialog),
        },
    { label: "Rename…", icon: Pencil, run: createDialogSetter(RenameDialog) },
    { label: "Delete", icon: Trash2, run: deleteDraft },
  ];
  const groups = [
    { items: projectPath.value ? actions : [...actions, ...draftActions] },
    {
      title: `Project ${project.value?.name}${project.value?.truncated ? " (partly listed)" : ""}`,
      items: listProjectItems(),
    },
    { title: "Saved in this browser", items: sortedDrafts.value.map(createProgramItem) },
  ];
  const OpenDialog = dialog.value;
  return (
    <>
      <Menu label={`Programs: ${draftName.value}`} groups={groups}>
        <FileCode class="wide-only" />
        <span>{draftName.value}</span>
      </Menu>
      {OpenDialog && <OpenDialog onClose={createDialogSetter(undefined)} />}
    </>
  );
}

function createProgramItem({ id, name }: { id: string; name: string }): MenuItem {
  return {
    label: name,
    icon: FileCode,
    current: id === currentId.value,
    run: () => selectProgram(id),
  };
}

function listProjectItems(): MenuItem[] {
  const programs = projectPrograms.value.map((program) => ({
    ...createProgramItem(program),
    detail: edits.value.has(program.name) ? "unsaved" : undefined,
  }));
  const unreadableSources = (project.value?.files ?? []).flatMap(({ path, kind, failure }) =>
    failure && (kind === "program" || kind === "library")
      ? [
          {
            label: path,
            icon: FileCode,
            detail: "cannot be opened",
            run: () => showToast(failure.message, { tone: "error" }),
          },
        ]
      : [],
  );
  return [...programs, ...unreadableSources];
}

function RenameDialog({ onClose }: { onClose: () => void }) {
  const name = useSignal(draftName.value);
  const submitRename = () => {
    renameDraft(name.value.trim() || draftName.value);
    onClose();
  };
  return (
    <Dialog title="Rename the file" onClose={onClose}>
      <Form action="Rename" onSubmit={submitRename}>
        <Field label="Name" value={name} />
      </Form>
    </Dialog>
  );
}

export function ExamplesMenu() {
  const groups = EXAMPLES.map(({ title, examples }) => ({
    title,
    items: examples.map(({ label, detail, draft }) => ({
      label,
      detail,
      run: () => openDraft(draft),
    })),
  }));
  return (
    <Menu label="Examples" groups={groups}>
      <BookOpen />
      <span class="wide-only">Examples</span>
    </Menu>
  );
}
