import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { toProblem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { type Phrase, say, toRun } from '../../../schemas/model/remedy.ts';
import { writeDurably } from '../../../watcher/system/durable.ts';
import { readTextIfExists } from '../../../watcher/system/read.ts';
import { sharedToken } from '../../runtime/holders.ts';

type Held = Pick<LedgerRecord, 'id' | 'claim' | 'owner'>;

/** The tokens of the leased claims that one actor has taken in one work tree. */
export class ClaimTokens {
  constructor(
    private readonly treeDir: string,
    private readonly actor: string,
    private readonly warn: (phrase: Phrase) => void,
    /** An issued token is a name of its own, whatever the actor's is. */
    private readonly issued?: string,
  ) {}

  private fileFor(id: string, name = this.issued ?? this.actor): string {
    return join(this.treeDir, 'claims', hash('sha256', `${name}\n${id}`).slice(0, 32));
  }

  /** Keeps a token that has just been granted, and forgets one whose claim is over. The claim stands even if this fails. */
  update({ id, claim, owner }: Held): void {
    if (!claim?.token || claim.lease_ms === null) {
      if (!claim || claim.token) unlessThrown(() => rmSync(this.fileFor(id), { force: true }));
      return;
    }
    try {
      writeDurably(this.fileFor(id), [claim.token, owner, sharedToken(id)].join('\n'));
    } catch (error) {
      const takeover = toRun({ op: ledgerOps.takeover, id });
      this.warn(
        say`The claim stands, but its token could not be kept. ${toProblem(error).sentence} Then, under the same name, ${takeover} for a new one.`,
      );
    }
  }

  /** The token to bring. None where the present claim is someone else's or needs none, since it could only be stale. */
  for({ id, claim, owner }: Held): string | undefined {
    // With an issued token the ledger knows the holder by that token's name, and not by this actor's.
    const linesOf = (name?: string): string[] | undefined => readTextIfExists(this.fileFor(id, name))?.split('\n');
    // Release 0.1.0 kept every token under the actor's name, in two lines.
    const [token, holder, takenUnder] = linesOf() ?? [linesOf(this.actor)].find((lines) => lines?.length === 2) ?? [];
    // A wrapped command that has lost its claim must not pick up its successor's token, unless it took that one itself.
    const shared = sharedToken(id);
    if (shared && shared !== takenUnder && claim) return shared;
    return claim && (claim.lease_ms === null || owner !== holder) ? undefined : token;
  }
}
