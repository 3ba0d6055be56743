import { hoverTooltip } from "@codemirror/view";
import type { Hover } from "@nexa-lang/web";
import { render } from "preact";
import { analysis } from "../analysis";
import { currentBuild } from "../build/build";
import { projectPath } from "../drafts/current";
import { getLockfileText } from "../project/programs";
import { Code } from "../ui/Code";
import type { Syntax } from "../ui/syntax";
import { TextWithCode } from "../ui/Text";

export const hover = hoverTooltip(
  (_view, offset) => {
    const found = findHover(offset);
    if (!found) return null;
    return {
      pos: found.range.start,
      end: found.range.end,
      create() {
        const dom = document.createElement("div");
        render(<HoverCard {...found} />, dom);
        return { dom, destroy: () => render(null, dom) };
      },
    };
  },
  { hideOnChange: true },
);

function findHover(offset: number): Hover | null {
  const path = projectPath.peek();
  const lock = path ? getLockfileText(path) : currentBuild.peek()?.data.lock;
  try {
    return analysis.peek().hover(offset, lock);
  } catch {
    // A project's lockfile can be invalid, for example during a merge. A banner reports that.
    return analysis.peek().hover(offset);
  }
}

function HoverCard({ signature, documentation, evidence, code }: Hover) {
  return (
    <div class="hover stack" role="tooltip">
      <code class="title">{signature}</code>
      {[documentation, evidence].map(
        (text) =>
          text && (
            <p key={text}>
              <TextWithCode>{text}</TextWithCode>
            </p>
          ),
      )}
      {code && <Code syntax={code.language as Syntax}>{code.text}</Code>}
    </div>
  );
}
