/** A glob with braces as several without. */
export function expandBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(glob) ?? [];
  return choices?.split(',').flatMap((choice) => expandBraces(`${before}${choice}${after}`)) ?? [glob];
}

/** The folder that a glob names before its first wildcard. */
export const folderBefore = (glob: string): string => glob.replace(/^\.\//, '').replace(/\/?[^/]*([*?[{(\\].*)?$/s, '');
