import type { Document } from "../wasm/nexa.js";
import type {
  Completions,
  DocumentSymbol,
  FileRange,
  Highlight,
  Hover,
  Language,
  ReportedDiagnostic,
} from "./generated/wire.js";
import { callWasm } from "./instance.js";
import { type CheckOptions, toBindingOptions } from "./options.js";

// Only the most recently queried analysis retains its wasm document, so callers never free one.
let cachedDocument: { owner: Analysis; document: Document; generation: number } | undefined;

/**
 * Editor queries over one version of a source, which may have syntax errors. The source is parsed
 * once. Offsets are indices into the source string.
 */
export class Analysis {
  readonly source: string;
  readonly options: CheckOptions;
  #bindingOptions: object | undefined;

  constructor(source: string, options: CheckOptions = {}) {
    this.source = source;
    this.options = options;
  }

  language(): Language {
    return this.#runQuery((document) => document.language());
  }

  /** Returns the diagnostics of the source and of its included files. */
  diagnostics(): ReportedDiagnostic[] {
    return this.#runQuery((document) => document.diagnostics());
  }

  /** Returns the highlights that overlap the range from `start` to `end`, sorted by offset. */
  highlights(start = 0, end?: number): Highlight[] {
    return this.#runQuery((document) => document.highlights(start, end ?? this.source.length));
  }

  /** Returns all completions at `offset`, without filtering by the typed prefix. */
  completions(offset: number): Completions {
    return this.#runQuery((document) => document.completions(offset));
  }

  /** Returns the hover at `offset`. With `lock`, a goal's hover includes its accepted code. */
  hover(offset: number, lock?: string): Hover | null {
    return this.#runQuery((document) => document.hover(offset, lock));
  }

  definition(offset: number): FileRange | null {
    return this.#runQuery((document) => document.definition(offset));
  }

  /** Returns all references to the symbol at `offset`, including its declaration. */
  references(offset: number): FileRange[] {
    return this.#runQuery((document) => document.references(offset));
  }

  /** Returns the symbol's location at `offset`. Throws `rename_refused` if it cannot be renamed. */
  renamable(offset: number): FileRange {
    return this.#runQuery((document) => document.renamable(offset));
  }

  /**
   * Returns the locations to replace with `name`. Throws `rename_refused` if `name` is invalid or
   * in use.
   */
  rename(offset: number, name: string): FileRange[] {
    return this.#runQuery((document) => document.rename(offset, name));
  }

  symbols(): DocumentSymbol[] {
    return this.#runQuery((document) => document.symbols());
  }

  #runQuery<T>(query: (document: Document) => T): T {
    this.#bindingOptions ??= toBindingOptions(this.options);
    return callWasm((wasm, generation) => {
      if (cachedDocument?.owner !== this || cachedDocument.generation !== generation) {
        if (cachedDocument?.generation === generation) cachedDocument.document.free();
        cachedDocument = undefined;
        cachedDocument = {
          owner: this,
          document: new wasm.Document(this.source, this.#bindingOptions),
          generation,
        };
      }
      return query(cachedDocument.document);
    });
  }
}
