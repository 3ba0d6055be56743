import { showToast } from "../ui/toasts";
import { openDraft } from "./current";
import { MAX_DRAFT_BYTES, MAX_DRAFT_MIB } from "./draft";

export function downloadFile(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function chooseSourceFile(): void {
  const input = document.createElement("input");
  Object.assign(input, { type: "file", accept: ".nx,.nxlib", multiple: true });
  input.addEventListener("change", async () => {
    for (const file of input.files ?? []) await openFile(file);
  });
  input.click();
}

async function openFile(file: File): Promise<void> {
  const showOpenError = (reason: string) => showToast(`${file.name} ${reason}.`, { tone: "error" });
  if (file.size > MAX_DRAFT_BYTES)
    return showOpenError(`exceeds the size limit of ${MAX_DRAFT_MIB} MiB`);
  const bytes = await file.arrayBuffer();
  let source: string;
  try {
    source = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return showOpenError("is not UTF-8 text. Save it as UTF-8 and try again");
  }
  openDraft({ name: file.name, source, checks: [] });
}
