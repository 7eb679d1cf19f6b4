/**
 * About how many tokens a model makes of a text, erring on the high side: one for each five letters of a word or three
 * digits, one for each sign, and more in other scripts. Tokenisers differ by model, so none could be exact.
 */
export function tokensIn(text: string): number {
  const count = (pattern: RegExp): number => text.match(pattern)?.length ?? 0;
  const latin = count(/[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\d{1,3}|[!-/:-@[-`{-~]|\n\s*/g);
  return Math.ceil(latin + 0.7 * count(/[\u0080-\u07ff]/g) + 1.4 * count(/[\u0800-\uffff]/g));
}
