import { check, init } from "@nexa-lang/web";

function getFirstErrorCode() {
  try {
    return check('language "3.0" program P(count: Nat) {}').diagnostics[0].code;
  } catch (error) {
    return error.code;
  }
}

const before = getFirstErrorCode();
await Promise.all([init(), init()]);
document.querySelector("output").textContent = `${before} ${getFirstErrorCode()}`;
