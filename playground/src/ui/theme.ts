import { effect, signal } from "@preact/signals";
import { localStore } from "../drafts/storage";

const STORAGE_KEY = "nexa.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const isDarkTheme = signal(isDarkPreferred());

/** Toggles the theme. The override is stored only while it differs from the system theme. */
export function toggleTheme(): void {
  isDarkTheme.value = !isDarkTheme.value;
  if (isDarkTheme.value === systemIsDark.matches) localStore.removeItem(STORAGE_KEY);
  else localStore.setItem(STORAGE_KEY, isDarkTheme.value ? "dark" : "light");
}

export function applyTheme(): void {
  systemIsDark.addEventListener("change", () => {
    isDarkTheme.value = isDarkPreferred();
  });
  effect(() => {
    document.documentElement.dataset.theme = isDarkTheme.value ? "dark" : "light";
  });
}

function isDarkPreferred(): boolean {
  const storedTheme = localStore.getItem(STORAGE_KEY);
  return storedTheme === null ? systemIsDark.matches : storedTheme === "dark";
}
