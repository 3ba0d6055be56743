/** The label of this platform's shortcut modifier key. */
export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

/** Moves the focus within `items` on arrow, Home and End keys. Returns the focused element. */
export function moveFocus(
  event: KeyboardEvent,
  items: HTMLElement[],
  [previousKey, nextKey]: [string, string],
): HTMLElement | undefined {
  const activeIndex = items.indexOf(document.activeElement as HTMLElement);
  const index = {
    [previousKey]: activeIndex - 1,
    [nextKey]: (activeIndex + 1) % items.length,
    Home: 0,
    End: -1,
  }[event.key];
  if (index === undefined) return undefined;
  event.preventDefault();
  const target = items.at(index);
  target?.focus();
  return target;
}
