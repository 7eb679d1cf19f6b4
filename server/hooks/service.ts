import type { CallContext, InputOf, OutputOf, Service } from '../../schemas/api/calls.ts';
import type { Client } from '../../schemas/api/client.ts';
import type { hookCalls } from '../../schemas/api/hook-calls.ts';
import type { Caller } from '../../schemas/model/caller.ts';
import { findPlace, mainPlace, type Place } from '../../watcher/place/place.ts';
import { guardedPathOf, hookOutput, judgeToolCall, readToolCall } from './claude.ts';

/** The watcher's end of relay.ts. */
export class HookService implements Service<typeof hookCalls> {
  constructor(
    private readonly place: Place,
    private readonly clientAs: (caller: Caller) => Client,
  ) {}

  async judgeToolCall(
    { input, folder, allow_low = false }: InputOf<'judgeToolCall'>,
    { caller }: CallContext,
  ): Promise<OutputOf<'judgeToolCall'>> {
    const call = readToolCall(input, folder);
    if (!call?.folder) return { output: null };
    const place = findPlace(call.folder);
    const judges = guardedPathOf(call, place) ? [place] : [place, mainPlace(place)];
    if (!judges.some((judge) => judge?.treeDir === this.place.treeDir)) return { output: null };
    const { decision, lapse } = await judgeToolCall(this.clientAs({ ...caller, via: 'hook' }), place, call, allow_low);
    return { output: lapse ? null : hookOutput(decision) };
  }
}
