import type { Program } from "@nexa-lang/web";
import { memoize } from "../memoize";

export interface Edge {
  from: string;
  to: string;
}

/** Returns an edge from each goal to each of its dependents. */
export const getDependencyEdges = memoize(({ goals }: Program): Edge[] =>
  goals.flatMap(({ name, depends_on }) =>
    [...new Set(depends_on)].map((from) => ({ from, to: name })),
  ),
);
