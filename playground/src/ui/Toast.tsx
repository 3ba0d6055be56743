import { X } from "lucide-preact";
import { IconButton } from "./Button";
import { TextWithCode } from "./Text";
import { currentToast, dismissToast } from "./toasts";

export function Toast() {
  const toast = currentToast.value;
  return (
    <div class="toast-region" role="status">
      {toast && (
        <div class="toast" data-tone={toast.tone}>
          <span>
            <TextWithCode>{toast.text}</TextWithCode>
          </span>
          {toast.action && (
            <button
              type="button"
              class="link"
              onClick={() => {
                dismissToast();
                toast.action?.run();
              }}
            >
              {toast.action.label}
            </button>
          )}
          <IconButton icon={X} label="Dismiss" onClick={dismissToast} />
        </div>
      )}
    </div>
  );
}
