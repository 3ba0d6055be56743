import { useEffect, useMemo, useRef } from "preact/hooks";
import { moveFocus } from "../ui/keys";
import { type Status, StatusIcon } from "../ui/Status";
import type { Edge } from "./edges";
import { computeLayout, NODE_HEIGHT, selectNearestNodes } from "./layout";

export interface GraphNode extends Status {
  id: string;
}

interface GraphProps {
  label: string;
  nodes: GraphNode[];
  edges: Edge[];
  selected?: string;
  onSelect: (id: string) => void;
}

export function Graph({ label, nodes, edges, selected, onSelect }: GraphProps) {
  const ids = nodes.map(({ id }) => id);
  const visibleIds = selectNearestNodes(ids, edges, selected);
  const visibleNodes = nodes.filter(({ id }) => visibleIds.has(id));
  const widths = visibleNodes.map((node): [string, number] => [node.id, getNodeWidth(node)]);
  const visibleEdges = edges.filter(({ from, to }) => visibleIds.has(from) && visibleIds.has(to));
  const layoutKey = JSON.stringify([widths, visibleEdges]);
  const { width, height, positions, paths } = useMemo(
    () => computeLayout(widths, visibleEdges),
    [layoutKey],
  );
  const busyIds = new Set(visibleNodes.filter(({ tone }) => tone === "busy").map(({ id }) => id));
  const tabStop =
    selected !== undefined && visibleIds.has(selected) ? selected : visibleNodes[0]?.id;

  const canvas = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const [node, viewport] = [
      canvas.current?.querySelector<HTMLElement>("[aria-pressed=true]"),
      canvas.current?.parentElement,
    ];
    if (node && viewport) scrollToCenter(node, viewport);
  }, [selected, layoutKey]);

  return (
    <figure class="graph">
      <div class="graph-viewport">
        <div
          ref={canvas}
          class="graph-canvas"
          role="toolbar"
          aria-label={label}
          style={{ width: `${width}px`, height: `${height}px` }}
          onKeyDown={(event) => {
            const buttons = [...event.currentTarget.querySelectorAll("button")];
            moveFocus(event, buttons, ["ArrowLeft", "ArrowRight"])?.click();
          }}
        >
          <svg width={width} height={height} aria-hidden="true">
            <marker
              id="arrow"
              viewBox="0 0 8 8"
              refX="7"
              refY="4"
              markerWidth="5"
              markerHeight="5"
              orient="auto"
            >
              <path d="M0,0L8,4L0,8z" />
            </marker>
            {paths.map(({ from, to, path }) => (
              <path
                key={`${from} ${to}`}
                class="graph-edge"
                d={path}
                marker-end="url(#arrow)"
                data-selected={from === selected || to === selected}
                data-busy={busyIds.has(to)}
              />
            ))}
          </svg>
          {visibleNodes.map((node) => (
            <button
              key={node.id}
              type="button"
              class="graph-node"
              data-tone={node.tone}
              title={node.id}
              aria-pressed={node.id === selected}
              tabIndex={node.id === tabStop ? 0 : -1}
              style={{
                left: `${positions.get(node.id)?.x}px`,
                top: `${positions.get(node.id)?.y}px`,
                width: `${getNodeWidth(node)}px`,
                height: `${NODE_HEIGHT}px`,
              }}
              onClick={() => onSelect(node.id)}
            >
              <StatusIcon tone={node.tone} />
              <strong>{node.id}</strong>
              <small>{node.label}</small>
            </button>
          ))}
        </div>
      </div>
      {visibleNodes.length < nodes.length && (
        <figcaption>
          The {visibleNodes.length} of {nodes.length} that are nearest to{" "}
          <NodePicker ids={ids} selected={selected} onSelect={onSelect} />
        </figcaption>
      )}
    </figure>
  );
}

/** A dropdown that can also select nodes that are not rendered. */
function NodePicker({
  ids,
  selected,
  onSelect,
}: { ids: string[] } & Pick<GraphProps, "selected" | "onSelect">) {
  const options = useMemo(() => ids.map((id) => <option key={id}>{id}</option>), [ids.join()]);
  return (
    <select
      class="field"
      aria-label="Selection"
      value={selected}
      onChange={({ currentTarget }) => onSelect(currentTarget.value)}
    >
      {options}
    </select>
  );
}

/** The width depends only on `id`, so status changes do not affect the layout. */
function getNodeWidth({ id }: GraphNode): number {
  return Math.min(260, Math.max(136, 50 + Math.ceil(id.length * 7.9)));
}

/** Centers `node` in `viewport`. Unlike `scrollIntoView`, it does not scroll ancestors. */
function scrollToCenter(node: HTMLElement, viewport: HTMLElement): void {
  viewport.scrollTo({
    left: node.offsetLeft - (viewport.clientWidth - node.offsetWidth) / 2,
    top: node.offsetTop - (viewport.clientHeight - node.offsetHeight) / 2,
    behavior: "smooth",
  });
}
