/** The outcome of a call, as `src/candidate.rs` and `src/batch.rs` parse it: a marker and text. */

export const RETURNED = "R";
export const RAISED = "E";
export const NOT_JSON = "J";
export const MISTYPED = "Y";
export const OUT_OF_MEMORY = "M";
export const OUT_OF_PROCESSES = "P";
export const TIMED_OUT = "T";
export const EXITED = "X";
export const SKIPPED = "S";
export const TOO_LARGE = "L";
export const MODIFIED_ARGUMENT = "A";
export const PRINTED_ON_IMPORT = "O";
/** A goal that an expression called has the outcome that follows this marker. */
export const CALL_FAILED = "C";
/** An expression called the goal outside its preconditions, or before it has any code. */
export const UNDECIDED = "U";
