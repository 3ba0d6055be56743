// The esbuild plugin, which makes `import { slug } from "./text.nx"` evaluate to the locked code.

import { dirname } from "node:path";
import type { OnLoadResult, Plugin } from "esbuild";
import {
  INDEX_MODULE,
  type PluginOptions,
  ProgramCache,
  parseSiblingSpecifier,
} from "./bundler/programs.js";

export type { PluginOptions };

/** esbuild applies no tsconfig.json outside the `file` namespace. */
const NAMESPACE = "nexa";

export default function nexa(options: PluginOptions = {}): Plugin {
  const programs = new ProgramCache(options);

  function loadModule(sourcePath: string, moduleName: string): OnLoadResult {
    try {
      const contents = programs.loadModule(sourcePath, moduleName);
      return { contents, loader: "ts", resolveDir: dirname(sourcePath), pluginData: sourcePath };
    } catch (error) {
      return { errors: [{ text: (error as Error).message, detail: error }] };
    }
  }

  return {
    name: "nexa",
    setup(build) {
      build.onStart(() => programs.invalidateAll());
      build.onLoad({ filter: /\.nx$/, namespace: "file" }, ({ path }) => ({
        ...loadModule(path, INDEX_MODULE),
        watchFiles: programs.listInputPaths(path),
      }));
      build.onResolve({ filter: /^\.\/_/ }, ({ path, importer, pluginData }) => {
        const moduleName = parseSiblingSpecifier(path);
        if (!moduleName || pluginData !== importer.split("?")[0]) return undefined;
        return {
          namespace: NAMESPACE,
          path: pluginData,
          suffix: `?${moduleName}`,
          sideEffects: false,
        };
      });
      build.onLoad({ filter: /\.nx$/, namespace: NAMESPACE }, ({ path, suffix }) =>
        loadModule(path, suffix.slice(1)),
      );
    },
  };
}
