import { check, compile, Sidecar } from "@nexa-lang/web";

export const start: number | undefined = check("").diagnostics[0]?.range.start;

const { plan } = compile("");
if (plan) await new Sidecar({ url: "", token: "" }).build(plan);

// @ts-expect-error The source is text.
check(1);
