import { useSignal } from "@preact/signals";

/** Returns the visible prefix of `items`, and a button that extends it. */
export function usePagination<Item>(items: Item[], initialCount: number) {
  const visibleCount = useSignal(initialCount);
  const hiddenCount = items.length - visibleCount.value;
  const showMore = () => {
    visibleCount.value *= 4;
  };
  return {
    visibleItems: items.slice(0, visibleCount.value),
    showMoreButton: hiddenCount > 0 && (
      <button type="button" class="link show-more" onClick={showMore}>
        Show more ({hiddenCount.toLocaleString("en")} left)
      </button>
    ),
    /** Raises the visible count to include the next appended item. */
    includeNextItem() {
      visibleCount.value = Math.max(visibleCount.value, items.length + 1);
    },
  };
}
