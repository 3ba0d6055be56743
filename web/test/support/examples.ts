import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./project";

/** The path and text of every source file in the example directories. */
export const EXAMPLES = ["examples", "playground/examples"]
  .flatMap((directory) =>
    readdirSync(join(ROOT, directory), { recursive: true }).map((name) =>
      join(ROOT, directory, name),
    ),
  )
  .filter((path) => /\.nx(lib)?$/.test(path))
  .map((path) => ({ path, source: readFileSync(path, "utf8") }));

export function createProgram(goals) {
  return `language "3.0"\nprogram P {\n${goals}\n}\n`;
}
