import { diskFiles } from "../project/disk";
import { editFile, getFileText } from "../project/edits";
import { FailureAlert } from "../ui/Section";

/** Edits the case file at `path` as text, for content that rows cannot represent. */
export function CaseFileEditor({ path }: { path: string }) {
  const text = getFileText(path);
  if (text === undefined) return <FailureAlert failure={diskFiles.value.get(path)?.failure} />;
  return (
    <label class="labelled">
      <span>{path}</span>
      <textarea
        class="field mono"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => editFile(path, currentTarget.value)}
      />
    </label>
  );
}
