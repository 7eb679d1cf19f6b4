import type { Command } from 'commander';
import type { Invocation } from './invocation.ts';

/** Flags that do nothing beside another, in whichever command has both. */
const overruled: [flag: string, by: string][] = [
  ['--limit', '--all'],
  ['--csv', '--json'],
  ['--wait', '--takeover'],
  ['--allow-low', '--remove'],
  ['--ca', '--git'],
  ['--allow-http', '--git'],
  ['--allow-http', '--tls-cert'],
];

export function noteIdleFlags(run: Invocation, called: Command): void {
  const options = [...called.options, ...(called.parent?.options ?? [])];
  const isGiven = (flag: string): boolean =>
    options.some((one) => one.long === flag && called.getOptionValueSourceWithGlobals(one.attributeName()) === 'cli');
  for (const [flag, by] of overruled) if (isGiven(flag) && isGiven(by)) run.noteIgnored(flag, `with ${by}`);
}
