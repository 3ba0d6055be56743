import { useSignal } from "@preact/signals";
import { Check, ChevronDown, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { moveFocus } from "./keys";

export interface MenuItem {
  label: string;
  detail?: string;
  icon?: LucideIcon;
  current?: boolean;
  run: () => void;
}

interface MenuProps {
  label: string;
  /** The content of the menu button. */
  children: ComponentChildren;
  groups: { title?: string; items: MenuItem[] }[];
}

export function Menu({ label, children, groups }: MenuProps) {
  const open = useSignal(false);
  const button = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const getItemButtons = () => [...(list.current?.querySelectorAll("button") ?? [])];
  const closeMenu = () => {
    open.value = false;
    button.current?.focus();
  };

  useLayoutEffect(() => {
    if (!open.value) return undefined;
    getItemButtons()[0]?.focus();
    const closeOnOutsideClick = ({ target }: Event) => {
      if (!button.current?.parentElement?.contains(target as Node)) open.value = false;
    };
    addEventListener("pointerdown", closeOnOutsideClick);
    return () => removeEventListener("pointerdown", closeOnOutsideClick);
  }, [open.value]);

  return (
    <div class="menu">
      <button
        ref={button}
        type="button"
        class="button"
        data-variant="ghost"
        aria-label={label}
        aria-haspopup="menu"
        aria-expanded={open.value}
        onClick={() => {
          open.value = !open.value;
        }}
      >
        {children}
        <ChevronDown class="menu-arrow" />
      </button>
      {open.value && (
        <div
          ref={list}
          class="menu-list"
          role="menu"
          aria-label={label}
          onKeyDown={(event) => {
            if (event.key === "Escape" || event.key === "Tab") closeMenu();
            else moveFocus(event, getItemButtons(), ["ArrowUp", "ArrowDown"]);
          }}
        >
          {groups
            .filter(({ items }) => items.length > 0)
            .map(({ title, items }) => (
              <div class="menu-group" key={title}>
                {title && <div class="section-label">{title}</div>}
                {items.map((item) => (
                  <Item key={item.label} item={item} closeMenu={closeMenu} />
                ))}
              </div>
            ))}
        </div>
      )}
    </div>
  );
}

function Item({ item, closeMenu }: { item: MenuItem; closeMenu: () => void }) {
  const { label, detail, icon: Icon, current, run } = item;
  return (
    <button
      type="button"
      role="menuitem"
      tabIndex={-1}
      aria-current={current}
      onClick={() => {
        closeMenu();
        run();
      }}
    >
      {Icon && <Icon />}
      <span class="menu-text">
        {label}
        {detail && <small>{detail}</small>}
      </span>
      {current && <Check />}
    </button>
  );
}
