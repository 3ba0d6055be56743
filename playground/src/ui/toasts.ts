import { signal } from "@preact/signals";

export interface ToastMessage {
  text: string;
  tone?: "error";
  action?: { label: string; run: () => void };
}

const TOAST_DURATION_MS = 6000;

export const currentToast = signal<ToastMessage | undefined>(undefined);

let timer: number | undefined;

/** Shows a toast for `TOAST_DURATION_MS`. An error toast stays until it is dismissed. */
export function showToast(text: string, details: Omit<ToastMessage, "text"> = {}): void {
  clearTimeout(timer);
  currentToast.value = { text, ...details };
  if (details.tone !== "error") timer = setTimeout(dismissToast, TOAST_DURATION_MS);
}

export function dismissToast(): void {
  currentToast.value = undefined;
}

export async function copyToClipboard(text: string, confirmation: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    showToast(confirmation);
  } catch {
    showToast("The browser denied clipboard access.", { tone: "error" });
  }
}
