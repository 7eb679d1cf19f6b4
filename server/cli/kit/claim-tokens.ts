import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { writeDurably } from '../../../watcher/system/durable.ts';
import { readTextIfExists } from '../../../watcher/system/read.ts';

type Held = Pick<LedgerRecord, 'id' | 'claim' | 'owner'>;

/** The tokens of the leased claims that one actor has taken in one work tree. */
export class ClaimTokens {
  constructor(
    private readonly treeDir: string,
    private readonly actor: string,
  ) {}

  private fileFor(id: string): string {
    return join(this.treeDir, 'claims', hash('sha256', `${this.actor}\n${id}`).slice(0, 32));
  }

  /** Keeps a token that has just been granted, and forgets one whose claim is over. */
  update({ id, claim, owner }: Held): void {
    if (claim?.token && claim.lease_ms !== null) writeDurably(this.fileFor(id), `${claim.token}\n${owner}`);
    else if (!claim || claim.token) rmSync(this.fileFor(id), { force: true });
  }

  /** The token to bring. None where the present claim is someone else's or needs none, since it could only be stale. */
  for({ id, claim, owner }: Held): string | undefined {
    // With an issued token the ledger knows the holder by that token's name, and not by this actor's.
    const [token, holder] = readTextIfExists(this.fileFor(id))?.split('\n') ?? [];
    return claim && (claim.lease_ms === null || owner !== holder) ? undefined : token;
  }
}
