import type { ComponentChildren } from "preact";
import { Button } from "./Button";
import { FailureAlert } from "./Section";
import { StatusIcon } from "./Status";
import { useAction } from "./useAction";

interface FormProps {
  /** The label of the submit button. */
  action: string;
  onSubmit: () => unknown;
  children: ComponentChildren;
  primary?: boolean;
}

export function Form({ action, onSubmit, children, primary }: FormProps) {
  const { runAction, isBusy, failure } = useAction();
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        runAction(onSubmit);
      }}
    >
      {children}
      <div class="row">
        <Button submit variant={primary ? "primary" : undefined}>
          {action}
        </Button>
        {isBusy && <StatusIcon tone="busy" label="Working" />}
      </div>
      <FailureAlert failure={failure} />
    </form>
  );
}
