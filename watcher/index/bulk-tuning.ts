import { setFlagsFromString } from 'node:v8';

/** V8's flags for a long pass, each with its default. None changes what the code does. */
const flags: [bulk: string, usual: string][] = [
  // Indexing makes garbage fast, and on a roomy machine the heap would grow fourfold before it is collected.
  ['--heap-growing-percent=40', '--heap-growing-percent=0'],
  // Optimising the same functions again and again for each kind of array would be a fifth of the pass.
  ['--no-turbo-inline-array-builtins', '--turbo-inline-array-builtins'],
  ['--max-inlined-bytecode-size-cumulative=200', '--max-inlined-bytecode-size-cumulative=920'],
];

/** Returns the function that puts the flags back, since under other flags V8 rejects the program's code cache. */
export function tuneForBulk(): () => void {
  setFlagsFromString(flags.map(([bulk]) => bulk).join(' '));
  return () => setFlagsFromString(flags.map(([, usual]) => usual).join(' '));
}
