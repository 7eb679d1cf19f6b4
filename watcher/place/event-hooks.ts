// What a clone keeps of the rules' event hooks: those that it was told to run, and how far each has come.

import { hash, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { configFileName } from '../../schemas/model/config.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { sameJson } from '../../schemas/model/json.ts';
import type { Notice } from '../../schemas/model/notice.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asMaintainer, command, say, toRun } from '../../schemas/model/remedy.ts';
import { oneLine, own } from '../../schemas/model/text.ts';
import { rulesShape } from '../../schemas/model/type.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';

const takenSchema = z.object({
  /** By which the ledger's `hooks` event names this clone. */
  nonce: z.string(),
  /** As `rules apply` found them here. What the ledger says later may be anyone's. */
  hooks: rulesShape.on.unwrap(),
});
export type TakenHooks = z.infer<typeof takenSchema>;

const progressSchema = z.object({
  epoch: z.int(),
  /** The last event that it is done with. */
  seq: z.int(),
  /** Whether the events after that one are this clone's to deliver. */
  isMine: z.boolean(),
  failure: z.object({ seq: z.int(), tries: z.int(), retryAt: z.number(), cause: z.string() }).optional(),
});
export type HookProgress = z.infer<typeof progressSchema>;

export const hookTries = { quiet: 2, most: 12 } as const;

const takenPath = (stateDir: string): string => join(stateDir, 'hooks', 'taken.json');

/** A name may differ from another in case alone. */
export const hookPath = (stateDir: string, name: string, ending: 'json' | 'lock'): string =>
  join(stateDir, 'hooks', `${hash('sha256', name).slice(0, 16)}.${ending}`);

const readJson = (path: string): unknown => unlessThrown(() => JSON.parse(readTextIfExists(path) ?? 'null'));

export const takenHooks = (stateDir: string): TakenHooks | undefined =>
  takenSchema.safeParse(readJson(takenPath(stateDir))).data;

export const hasHooks = (stateDir: string): boolean => Object.keys(takenHooks(stateDir)?.hooks ?? {}).length > 0;

/** With no `hooks`, it only makes sure of the nonce. One that is gone starts afresh if it comes back. */
export function takeHooks(stateDir: string, hooks?: TakenHooks['hooks']): string {
  const earlier = takenHooks(stateDir);
  const taken = { nonce: earlier?.nonce ?? randomUUID(), hooks: hooks ?? earlier?.hooks ?? {} };
  if (!sameJson(taken, earlier)) writeDurably(takenPath(stateDir), JSON.stringify(taken));
  for (const name of Object.keys(earlier?.hooks ?? {}))
    if (!own(taken.hooks, name)) rmSync(hookPath(stateDir, name, 'json'), { force: true });
  return taken.nonce;
}

export const progressOf = (stateDir: string, name: string): HookProgress | undefined =>
  progressSchema.safeParse(readJson(hookPath(stateDir, name, 'json'))).data;

export function keepProgress(stateDir: string, name: string, progress: HookProgress): void {
  writeDurably(hookPath(stateDir, name, 'json'), JSON.stringify(progress));
}

export function hookNotice(name: string, { failure }: Pick<HookProgress, 'failure'>): Notice | undefined {
  if (!failure || failure.tries <= hookTries.quiet) return undefined;
  const { seq, tries, cause } = failure;
  const message = say`The event hook ${name} has failed ${tries} times on event ${seq}, and later events wait behind it. ${oneLine(cause, 500)} Put that right, and ${command('sync')} tries again. To go on without this event, ${toRun(asMaintainer(command('hook', 'skip', name)))}.`;
  return { path: configFileName, ...faultOf('hook_failed', message, { about: `${name} ${seq}` }) };
}

export const hookNotices = (stateDir: string): Notice[] =>
  Object.keys(takenHooks(stateDir)?.hooks ?? {}).flatMap(
    (name) => hookNotice(name, progressOf(stateDir, name) ?? {}) ?? [],
  );
