import { type Command, InvalidArgumentError } from 'commander';
import { whereOf } from '../../../schemas/api/subject.ts';
import { durationSchema, toMs } from '../../../schemas/model/duration.ts';
import type { Where } from '../../../schemas/model/inputs.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { quoted } from '../../../schemas/model/text.ts';
import { collectArgs } from '../../../schemas/rules/request.ts';
import type { Invocation } from './invocation.ts';

/** Turns a handler into a commander action. */
export type Act = <Args extends unknown[]>(
  handler: (run: Invocation, ...args: Args) => Promise<void>,
) => (...args: Args) => Promise<void>;

/** Adds a command. `usage` is its name and those of its arguments that need no help: `mv <from> <to>`. */
export function define(parent: Command, usage: string, summary: string): Command {
  return parent.command(usage).description(summary);
}

export interface WrapOptions {
  output?: string;
  ownStatus?: boolean;
}

/** Adds the options of a command that runs another. */
export function wrapping(command: Command): Command {
  return command
    .option('--output <file>', "append the command's output and errors to this file")
    .option('--own-status', "exit 1 if the command fails, and never with the command's own status");
}

function duration(text: string): string {
  if (durationSchema.safeParse(text).success && toMs(text) > 0 && toMs(text) < 2 ** 31) return text;
  throw new InvalidArgumentError('Give a duration such as 30s, 20m or 2h.');
}

export const whereOption = [
  '--where <key=value>',
  'only those with this value, or with it in a list; may be repeated',
  repeated,
] as const;

export const parseWhere = (pairs: readonly string[] | undefined): Where | undefined =>
  whereOf(pairs && parsePairs(pairs));

export interface AttemptOptions {
  type?: string;
  where?: string[];
  lease?: string;
  worktree?: boolean;
  timeout?: string;
  finish?: string;
}

/** Adds the options that `claim` and `work` share: what to take, and how to run a command on it. */
export function attempting(command: Command): Command {
  return command
    .option('--type <type>', 'the queue to take from')
    .option(...whereOption)
    .option('--lease <duration>', "such as 30s, or none; by default the type's, and none for a person")
    .option('--worktree', "run the command in a Git worktree of the record's own, on the branch work/ID")
    .option('--timeout <duration>', 'stop the command after this long, and fail the record', duration)
    .option('--finish <op>', 'the operation for a command that succeeds, such as submit; by default complete');
}

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${max}`}.`,
    );
  };
}

export function parsePairs(words: readonly string[]): Record<string, string | string[]> {
  return collectArgs(
    words.map((word) => {
      const at = word.indexOf('=');
      if (at < 1)
        throw new Problem(
          'bad_request',
          `${quoted(word)} is not key=value.`,
          'Write it like priority=high, and quote what has spaces.',
        );
      return [word.slice(0, at), word.slice(at + 1)];
    }),
  );
}

/** For an option that may be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

type Handler = (run: Invocation, ...args: never[]) => Promise<void>;

type HandlerName<Module> = { [Name in keyof Module]: Module[Name] extends Handler ? Name : never }[keyof Module];

/** Makes actions of a module's handlers. The module is loaded only when one of them runs. */
export function lazily<Module>(
  act: Act,
  load: () => Promise<Module>,
): (name: HandlerName<Module>) => (...args: unknown[]) => Promise<void> {
  return (name) => act(async (run, ...args: unknown[]) => ((await load())[name] as Handler)(run, ...(args as never[])));
}
