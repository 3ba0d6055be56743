import { type Signal, signal } from "@preact/signals";

/** A Web Storage wrapper that does not throw when storage is disabled or over quota. */
class SafeStorage {
  readonly #getStorage: () => Storage;

  constructor(getStorage: () => Storage) {
    this.#getStorage = getStorage;
  }

  getItem(key: string): string | null {
    return this.#tryAccess((storage) => storage.getItem(key)) ?? null;
  }

  /** Returns whether `value` was stored. */
  setItem(key: string, value: string): boolean {
    this.#tryAccess((storage) => storage.setItem(key, value));
    return this.getItem(key) === value;
  }

  removeItem(key: string): void {
    this.#tryAccess((storage) => storage.removeItem(key));
  }

  listKeys(): string[] {
    return this.#tryAccess(Object.keys) ?? [];
  }

  #tryAccess<T>(operation: (storage: Storage) => T): T | undefined {
    try {
      return operation(this.#getStorage());
    } catch {
      return undefined;
    }
  }
}

export const localStore = new SafeStorage(() => localStorage);
export const sessionStore = new SafeStorage(() => sessionStorage);

/** Returns a signal whose value survives a reload of this tab. */
export function createSessionSignal<Value extends string>(
  key: string,
  initialValue: Value,
): Signal<Value> {
  const stored = signal((sessionStore.getItem(key) as Value | null) ?? initialValue);
  stored.subscribe((value) => sessionStore.setItem(key, value));
  return stored;
}
