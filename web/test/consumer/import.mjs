import { check } from "@nexa-lang/web";

console.log(check('language "3.0" program P(count: Nat) {}').diagnostics[0].code);
