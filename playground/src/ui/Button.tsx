import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";

interface CommonButtonProps {
  onClick?: () => void;
  disabled?: boolean;
}

interface ButtonProps extends CommonButtonProps {
  children: ComponentChildren;
  icon?: LucideIcon;
  variant?: "primary" | "ghost" | "danger";
  submit?: boolean;
  title?: string;
  /** Whether the second click of a double-click also activates the button. */
  repeatable?: boolean;
}

export function Button({
  children,
  icon: Icon,
  variant,
  submit,
  repeatable,
  onClick,
  ...rest
}: ButtonProps) {
  const handlers = repeatable ? { onClick } : createSingleActivationHandlers(onClick);
  return (
    <button
      type={submit ? "submit" : "button"}
      class="button"
      data-variant={variant}
      {...handlers}
      {...rest}
    >
      {Icon && <Icon />}
      <span>{children}</span>
    </button>
  );
}

export function IconButton({
  icon: Icon,
  label,
  onClick,
  ...rest
}: CommonButtonProps & { icon: LucideIcon; label: string }) {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={label}
      {...createSingleActivationHandlers(onClick)}
      {...rest}
    >
      <Icon />
    </button>
  );
}

/**
 * Returns handlers that ignore the second click of a double-click and a held Enter key. The first
 * activation can put a different button in the same position, such as Apply after Approve.
 */
function createSingleActivationHandlers(onClick: (() => void) | undefined) {
  return {
    onClick(event: MouseEvent) {
      if (event.detail > 1) event.preventDefault();
      else onClick?.();
    },
    onKeyDown(event: KeyboardEvent) {
      if (event.key === "Enter" && event.repeat) event.preventDefault();
    },
  };
}
