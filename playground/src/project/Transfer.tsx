// The dialogs that take a draft from the static site to a sidecar, and from there to its project.

import { useSignal } from "@preact/signals";
import { currentDraft, draftName } from "../drafts/current";
import { encodeDraft, SHARE_PARAMETER } from "../drafts/share";
import { DEFAULT_SIDECAR_URL, parseAddress } from "../sidecar/connection";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Form } from "../ui/Form";
import { copyDraftToProject } from "./save";

export function OpenInSidecarDialog({ onClose }: { onClose: () => void }) {
  const address = useSignal(DEFAULT_SIDECAR_URL);
  async function openInSidecar() {
    const url = parseAddress(address.value);
    const fragment = new URLSearchParams(url.hash.slice(1));
    fragment.set(SHARE_PARAMETER, await encodeDraft(currentDraft.value));
    url.hash = fragment.toString();
    open(url, "_blank", "noopener");
    onClose();
  }
  return (
    <Dialog title="Open in a sidecar" onClose={onClose}>
      <Form action="Open" onSubmit={openInSidecar}>
        <p>
          Run <code class="inline-code">nexa serve</code> in your project. With the sign-in link
          that it prints, this draft opens signed in. With only its address, the draft also appears
          in the tab that is signed in.
        </p>
        <Field label="Sign-in link or address" value={address} />
      </Form>
    </Dialog>
  );
}

export function SaveToProjectDialog({ onClose }: { onClose: () => void }) {
  const path = useSignal(draftName.value);
  async function saveToProject() {
    await copyDraftToProject(path.value.trim());
    onClose();
  }
  return (
    <Dialog title="Save to the project" onClose={onClose}>
      <Form action="Save" onSubmit={saveToProject}>
        <Field label="Path" value={path} />
        <p class="muted">
          Its cases are written to <code>checks/</code> beside it. No existing file is replaced.
        </p>
      </Form>
    </Dialog>
  );
}
