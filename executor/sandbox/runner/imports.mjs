/** Resolves import declarations with the ES module loader of Node.js. */

const vm = process.getBuiltinModule("node:vm");

/** A bare specifier in this file resolves to the prepared packages. */
const IMPORTER_PATH = "/nexa/packages/candidate.mjs";
/** This matches a built-in module, and a package with an optional subpath. */
const ALLOWED_SPECIFIER = /^(node:)?[@\w][^:]*$/;

/**
 * @typedef {object} ImportBinding
 * @property {string} specifier
 * @property {string | null} imported The name of the export, or `null` for the namespace.
 * @property {string | null} local The name in the code, or `null` for side effects only.
 */

/**
 * Returns the local name and the value of each of `bindings`.
 * @param {ImportBinding[]} bindings
 */
export async function resolveBindings(bindings) {
  /** @type {Map<string, unknown>} */
  const values = new Map();
  for (const { specifier, imported, local } of bindings) {
    const { namespace } = await importModule(specifier);
    if (imported !== null && !(imported in namespace)) {
      throw new SyntaxError(`the module '${specifier}' has no export named '${imported}'`);
    }
    if (local !== null) values.set(local, imported === null ? namespace : namespace[imported]);
  }
  return values;
}

/**
 * @param {string} specifier
 * @returns {Promise<{namespace: Record<string, unknown>}>}
 */
async function importModule(specifier) {
  // A `data:` URL would run the candidate's code in the loader, from which properties are forked.
  if (!ALLOWED_SPECIFIER.test(specifier) || specifier.split(/[/\\]/).includes("..")) {
    throw new TypeError(`cannot import '${specifier}': it is not a built-in module or a package`);
  }
  // Compiling every function of a large package would take too much time and memory.
  process.getBuiltinModule("node:v8").setFlagsFromString("--lazy");
  const importDynamically = vm.compileFunction("return import(specifier)", ["specifier"], {
    filename: IMPORTER_PATH,
    importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  });
  return { namespace: await importDynamically(specifier) };
}
