import { useSignal } from "@preact/signals";
import { createTwoFilesPatch } from "diff";
import { merge } from "node-diff3";
import { normalizeText } from "../drafts/draft";
import { storeDraft } from "../drafts/store";
import { Diff } from "../review/Diff";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Banner } from "../ui/Section";
import { dismissToast, showToast } from "../ui/toasts";
import {
  conflictedPaths,
  discardEdit,
  edits,
  type FileEdit,
  getDiskText,
  rebaseEdit,
} from "./edits";

/** Diffing stops after this time, so that two large, unrelated texts cannot freeze the page. */
const DIFF_TIMEOUT_MS = 500;
/** A merge has no timeout, and takes quadratic time if many lines are equal. */
const MAX_MERGED_LINES = 5000;

/** Renders each file that changed on disk while it had unsaved edits. */
export function Conflicts() {
  const openPath = useSignal<string | undefined>(undefined);
  const createOpenHandler = (path: string | undefined) => () => {
    openPath.value = path;
  };
  return (
    <>
      {conflictedPaths.value.map((path) => {
        const edit = edits.value.get(path);
        return (
          <Banner key={path} tone="warning" label={`Conflict in ${path}`}>
            <span class="grow">
              <strong>{path}</strong> changed on disk, and has unsaved edits here.
            </span>
            <Button onClick={createOpenHandler(path)}>Compare…</Button>
            {openPath.value === path && edit && (
              <ConflictDialog path={path} edit={edit} onClose={createOpenHandler(undefined)} />
            )}
          </Banner>
        );
      })}
    </>
  );
}

function ConflictDialog(props: { path: string; edit: FileEdit; onClose: () => void }) {
  const { path, edit, onClose } = props;
  const diskText = getDiskText(path);
  const mergedText = diskText === undefined ? undefined : mergeEdit(edit, diskText);
  const options = { timeout: DIFF_TIMEOUT_MS };
  const diff = createTwoFilesPatch(
    "on disk",
    "in this page",
    diskText ?? "",
    edit.text,
    undefined,
    undefined,
    options,
  );
  const createResolveHandler = (resolve: () => void) => () => {
    onClose();
    dismissToast();
    resolve();
  };
  const keepEdit = () => {
    if (diskText !== undefined) storeCopy(`${path} (from disk)`, diskText);
    rebaseEdit(path, edit.text);
  };
  const keepDiskText = () => {
    storeCopy(`${path} (unsaved)`, edit.text);
    discardEdit(path);
  };
  return (
    <Dialog title={`Conflict in ${path}`} onClose={onClose}>
      {diff ? (
        <Diff diff={diff.replace(/^=+\n/, "")} />
      ) : (
        <p>The versions differ too much to compare.</p>
      )}
      <p class="muted">
        A version that you do not keep is copied to a draft in this browser. Nothing is written
        until you save.
      </p>
      <div class="row">
        {mergedText !== undefined && (
          <Button
            variant="primary"
            onClick={createResolveHandler(() => rebaseEdit(path, mergedText))}
          >
            Merge both
          </Button>
        )}
        <Button onClick={createResolveHandler(keepEdit)}>Keep this page's</Button>
        <Button onClick={createResolveHandler(keepDiskText)}>Keep the disk's</Button>
      </div>
    </Dialog>
  );
}

/** Applies `edit` to `diskText`. Returns `undefined` if both changed the same or adjacent lines. */
function mergeEdit({ baseText = "", text }: FileEdit, diskText: string): string | undefined {
  const [edited, onDisk] = [text.split("\n"), diskText.split("\n")];
  if (Math.max(edited.length, onDisk.length) > MAX_MERGED_LINES) return undefined;
  const { conflict, result } = merge(edited, normalizeText(baseText).split("\n"), onDisk);
  return conflict ? undefined : result.join("\n");
}

function storeCopy(name: string, source: string): void {
  storeDraft({ name, source, checks: [] });
  showToast(`The other version is the draft ${name}.`);
}
