/** Memoizes `compute` by key identity. Keys must be immutable. */
export function memoize<Key extends object, Value>(
  compute: (key: Key) => Value,
): (key: Key) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key) => cache.getOrInsertComputed(key, compute);
}
