// The Vite plugin, which makes `import { slug } from "./text.nx"` evaluate to the locked code.

import { existsSync } from "node:fs";
import { type Plugin, transformWithOxc, type ViteDevServer } from "vite";
import {
  INDEX_MODULE,
  type PluginOptions,
  ProgramCache,
  parseSiblingSpecifier,
} from "./bundler/programs.js";

export type { PluginOptions };

/** Matches a source's path and the name of one of its modules. `?raw` and `?url` are left to Vite. */
const MODULE_ID = /^([^\0?]+\.nx)(?:\?(?:v=\w+|nexa=(\w+)))?$/;

export default function nexa(options: PluginOptions = {}): Plugin {
  const programs = new ProgramCache(options);
  let devServer: ViteDevServer | undefined;
  return {
    name: "nexa",
    enforce: "pre",
    configureServer(server) {
      devServer = server;
    },
    buildStart: () => programs.invalidateAll(),
    watchChange(path) {
      programs.invalidatePath(path);
    },
    hotUpdate({ file, modules }) {
      const { moduleGraph } = this.environment;
      const affectedModules = programs
        .invalidatePath(file)
        .flatMap((sourcePath) => [...(moduleGraph.getModulesByFile(sourcePath) ?? [])]);
      return affectedModules.length > 0
        ? [...new Set([...modules, ...affectedModules])]
        : undefined;
    },
    resolveId: {
      filter: { id: /^\.\/_/ },
      handler(specifier, importer) {
        const sourcePath = MODULE_ID.exec(importer ?? "")?.[1];
        const moduleName = parseSiblingSpecifier(specifier);
        return sourcePath && moduleName ? `${sourcePath}?nexa=${moduleName}` : undefined;
      },
    },
    load: {
      filter: { id: MODULE_ID },
      async handler(id) {
        const [, sourcePath = id, moduleName = INDEX_MODULE] = MODULE_ID.exec(id) ?? [];
        try {
          const typescript = programs.loadModule(sourcePath, moduleName);
          // The application's tsconfig.json must not change what the verified code means.
          const { code, map } = await transformWithOxc(
            typescript,
            `${sourcePath}.${moduleName}.ts`,
            {
              tsconfig: false,
            },
          );
          return { code, map, moduleType: "js", moduleSideEffects: false };
        } finally {
          for (const path of moduleName === INDEX_MODULE
            ? programs.listInputPaths(sourcePath)
            : []) {
            // The development server treats a watched file as an import, which must exist.
            if (devServer && !existsSync(path)) devServer.watcher.add(path);
            else this.addWatchFile(path);
          }
        }
      },
    },
  };
}
