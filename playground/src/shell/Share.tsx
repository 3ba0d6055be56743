import { useSignal } from "@preact/signals";
import { Link } from "lucide-preact";
import { currentDraft } from "../drafts/current";
import { encodeDraft, SHARE_PARAMETER } from "../drafts/share";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { toFailure } from "../ui/failure";
import { showToast } from "../ui/toasts";

/** Copies a link to the open program, or shows it if the browser denies clipboard access. */
export function ShareButton() {
  const uncopiedLink = useSignal<string | undefined>(undefined);
  async function copyShareLink(): Promise<void> {
    let link: URL;
    try {
      link = new URL(`#${SHARE_PARAMETER}=${await encodeDraft(currentDraft.value)}`, location.href);
    } catch (error) {
      return showToast(toFailure(error).message, { tone: "error" });
    }
    try {
      await navigator.clipboard.writeText(link.href);
      showToast("Link copied. It contains the program and its cases.");
    } catch {
      uncopiedLink.value = link.href;
    }
  }
  const closeDialog = () => {
    uncopiedLink.value = undefined;
  };
  return (
    <>
      <IconButton icon={Link} label="Copy a link to this program" onClick={copyShareLink} />
      {uncopiedLink.value && (
        <Dialog title="Copy the link" onClose={closeDialog}>
          <p>The browser denied clipboard access. The link contains the program and its cases.</p>
          <input
            class="field mono"
            aria-label="Link"
            readOnly
            value={uncopiedLink.value}
            onFocus={({ currentTarget }) => currentTarget.select()}
          />
        </Dialog>
      )}
    </>
  );
}
