// Prints TypeScript for the JSON Schemas of the Rust wire types: the sidecar's and the bindings'.

import { deepStrictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { compile, type JSONSchema } from "json-schema-to-typescript";

type Schemas = Record<string, JSONSchema>;

function runJsonCommand<Output>(command: string, ...args: string[]): Output {
  return JSON.parse(
    execFileSync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }),
  );
}

const nexa = process.env.NEXA_BIN ?? "target/debug/nexa";
const sidecarSchemas = runJsonCommand<{ components: { schemas: Schemas } }>(
  nexa,
  "serve",
  "--openapi",
).components.schemas;
const bindingSchemas = runJsonCommand<Schemas>(
  "cargo",
  "run",
  "--quiet",
  "--package=nexa-bindings",
  "--example=schemas",
);

for (const name of Object.keys(bindingSchemas).filter((name) => name in sidecarSchemas)) {
  deepStrictEqual(
    bindingSchemas[name],
    sidecarSchemas[name],
    `two Rust types have the schema name ${name}`,
  );
}

const schemas = Object.entries({ ...sidecarSchemas, ...bindingSchemas }).sort(([a], [b]) =>
  a < b ? -1 : 1,
);
const document = JSON.stringify({ $defs: Object.fromEntries(schemas) }, (_, value) =>
  normalizeSchema(value),
);

const types = await compile(JSON.parse(document), "Unused", {
  additionalProperties: false,
  bannerComment: "// Generated from the Rust wire types by scripts/generate. Do not edit.",
  unreachableDefinitions: true,
});
process.stdout.write(
  types
    .replace("export type Unused = unknown;\n", "")
    .replace(/^( \*\n)? \* This interface was referenced by .*\n \* via the .*\n/gm, "")
    .replaceAll("/**\n */\n", ""),
);

/** Rewrites the two schema forms that json-schema-to-typescript translates incorrectly. */
function normalizeSchema(schema: JSONSchema | null): object | null {
  // A `$ref` with sibling keywords would be duplicated under a numbered name.
  if (typeof schema?.$ref === "string") {
    const { $ref, ...rest } = schema;
    const tsType = $ref.split("/").at(-1);
    const { properties, description } = rest;
    return properties ? { allOf: [{ tsType }, rest] } : { description, tsType };
  }
  // A struct with a flattened enum would lose its own fields.
  if (schema?.oneOf && schema.properties) {
    const { oneOf, ...rest } = schema;
    return { allOf: [rest, { oneOf }] };
  }
  return schema;
}
