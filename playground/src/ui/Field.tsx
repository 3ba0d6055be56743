import type { Signal } from "@preact/signals";

interface FieldProps {
  label: string;
  value: Signal<string> | Signal<string | undefined>;
  /** The text that is shown while `value` is undefined. */
  defaultValue?: string;
  placeholder?: string;
  secret?: boolean;
  optional?: boolean;
}

export function Field({ label, value, defaultValue, placeholder, secret, optional }: FieldProps) {
  return (
    <label class="labelled">
      <span>{label}</span>
      <input
        class="field"
        {...(secret ? { type: "password" } : { type: "text" })}
        required={!optional}
        autocomplete="off"
        spellcheck={false}
        placeholder={placeholder}
        value={value.value ?? defaultValue}
        onInput={({ currentTarget }) => {
          value.value = currentTarget.value;
        }}
      />
    </label>
  );
}

/** An auto-sizing text area. Enter submits the form, and Shift+Enter inserts a newline. */
export function TextAreaField({
  label,
  value,
  defaultValue,
  placeholder,
  code,
}: FieldProps & { code?: boolean }) {
  return (
    <label class="labelled">
      <span>{label}</span>
      <textarea
        class={code ? "field mono" : "field"}
        required
        spellcheck={!code}
        placeholder={placeholder}
        value={value.value ?? defaultValue}
        onInput={({ currentTarget }) => {
          value.value = currentTarget.value;
        }}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}

interface SelectFieldProps {
  label: string;
  options: string[];
  value: string | undefined;
  onChange: (option: string) => void;
}

export function SelectField({ label, options, value, onChange }: SelectFieldProps) {
  return (
    <label class="labelled">
      <span>{label}</span>
      <select class="field" value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}
