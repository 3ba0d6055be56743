import { check } from "@nexa-lang/web";

export const start: number | undefined = check("").diagnostics[0]?.range.start;
