/**
 * Matches a character that is invisible, or that hides or reorders text: the controls other than
 * tab and line feed, and the Unicode properties that the command line escapes in a diff.
 */
export const INVISIBLE_CHARACTER =
  /[^\P{Cc}\t\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u;
