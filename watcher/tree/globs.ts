/** A glob with braces as several without. */
export function expandBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(glob) ?? [];
  return choices?.split(',').flatMap((choice) => expandBraces(`${before}${choice}${after}`)) ?? [glob];
}
