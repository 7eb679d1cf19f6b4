import { createHmac, timingSafeEqual } from 'node:crypto';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { TokenCheck } from '../../../schemas/rules/claims.ts';

export function sameToken(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

/** The key, kept outside the ledger, from which claim tokens are derived. No token is ever stored. */
export class Secret {
  constructor(private readonly key: string) {}

  sign(text: string): string {
    return createHmac('sha256', this.key).update(text).digest('hex').slice(0, 32);
  }

  /** A fence is a revision number, and none is used twice, so no two claims share a token. */
  claimToken(id: string, fence: number): string {
    return this.sign(`claim\n${id}\n${fence}`);
  }

  checkClaimToken({ id, claim }: LedgerRecord, token: string | undefined): TokenCheck {
    if (token === undefined) return 'absent';
    return claim && sameToken(token, this.claimToken(id, claim.fence)) ? 'valid' : 'invalid';
  }
}
