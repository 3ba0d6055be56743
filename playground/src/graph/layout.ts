import { Graph, layout } from "@dagrejs/dagre";
import type { Edge } from "./edges";

export const NODE_HEIGHT = 52;
/** Larger graphs are unreadable and slow to lay out. */
const MAX_NODES = 60;
/** Dagre adds a dummy node for each layer that an edge crosses. Thousands of them take seconds. */
const MAX_ROUTED_LAYERS = 200;

export interface GraphLayout {
  width: number;
  height: number;
  /** Maps a node id to the position of its top-left corner. */
  positions: Map<string, Point>;
  paths: (Edge & { path: string })[];
}

interface Point {
  x: number;
  y: number;
}

/** Computes a layered layout in which all `edges` point from left to right. */
export function computeLayout(widths: [id: string, width: number][], edges: Edge[]): GraphLayout {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 16, ranksep: 44, edgesep: 12, marginx: 4, marginy: 4 });
  // Dagre stores nodes in plain objects, where an id such as `constructor` would collide.
  const toNodeKey = (id: string) => `:${id}`;
  for (const [id, width] of widths) graph.setNode(toNodeKey(id), { width, height: NODE_HEIGHT });
  for (const { from, to } of selectRoutedEdges(edges))
    graph.setEdge(toNodeKey(from), toNodeKey(to), {});
  layout(graph);

  const positions = new Map<string, Point>();
  for (const [id, width] of widths) {
    const { x, y } = graph.node(toNodeKey(id));
    positions.set(id, { x: x - width / 2, y: y - NODE_HEIGHT / 2 });
  }
  const paths = edges.map((edge) => {
    const [from, to] = [graph.node(toNodeKey(edge.from)), graph.node(toNodeKey(edge.to))];
    const direction = Math.sign(to.x - from.x);
    const bends: Point[] =
      graph.edge(toNodeKey(edge.from), toNodeKey(edge.to))?.points.slice(1, -1) ?? [];
    const start = { x: from.x + (direction * from.width) / 2, y: from.y };
    const end = { x: to.x - direction * (to.width / 2 + 2), y: to.y };
    // An edge between adjacent layers has one bend point, which is omitted for a smoother curve.
    return { ...edge, path: buildCurvePath([start, ...(bends.length > 1 ? bends : []), end]) };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, positions, paths };
}

/**
 * Returns all `edges` or, above `MAX_ROUTED_LAYERS`, only the edge that determines each node's
 * layer.
 */
function selectRoutedEdges(edges: Edge[]): Edge[] {
  const getIncomingEdges = (id: string) => edges.filter(({ to }) => to === id);
  const layers = new Map<string, number>();
  function getLayer(id: string): number {
    return layers.getOrInsertComputed(id, () =>
      Math.max(0, ...getIncomingEdges(id).map(({ from }) => getLayer(from) + 1)),
    );
  }
  const getEdgeLength = ({ from, to }: Edge) => getLayer(to) - getLayer(from);
  if (edges.reduce((sum, edge) => sum + getEdgeLength(edge), 0) <= MAX_ROUTED_LAYERS) return edges;
  return [...layers.keys()].flatMap(
    (id) => getIncomingEdges(id).find((edge) => getEdgeLength(edge) === 1) ?? [],
  );
}

function buildCurvePath(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const previous = points[index - 1];
      if (!previous) return `M${x},${y}`;
      const middle = (previous.x + x) / 2;
      return `C${middle},${previous.y} ${middle},${y} ${x},${y}`;
    })
    .join("");
}

/**
 * Returns at most `MAX_NODES` of `ids`: breadth-first from `selectedId`, then by adjacent index.
 */
export function selectNearestNodes(
  ids: string[],
  edges: Edge[],
  selectedId: string | undefined,
): Set<string> {
  if (ids.length <= MAX_NODES) return new Set(ids);
  const neighbors = new Map(ids.map((id): [string, string[]] => [id, []]));
  for (const { from, to } of edges) {
    neighbors.get(from)?.push(to);
    neighbors.get(to)?.push(from);
  }
  const index = Math.max(0, ids.indexOf(selectedId ?? ""));
  const visited = new Set(ids.slice(index, index + 1));
  for (const id of visited) {
    for (const neighbor of neighbors.get(id) ?? []) visited.add(neighbor);
  }
  const adjacentIds = ids.slice(
    Math.max(0, Math.min(index - MAX_NODES / 2, ids.length - MAX_NODES)),
  );
  return new Set(visited.union(new Set(adjacentIds)).values().take(MAX_NODES));
}
