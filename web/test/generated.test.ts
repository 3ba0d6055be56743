import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/project";

test("wire.ts matches the output of scripts/generate", { timeout: 900_000 }, () => {
  const generated = execFileSync("node", ["web/tools/generate.ts"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  expect(readFileSync(join(ROOT, "web/src/generated/wire.ts"), "utf8")).toBe(generated);
});
