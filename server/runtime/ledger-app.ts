import type { Hono } from 'hono';
import { readAddress } from '../../watcher/place/address.ts';
import type { Home } from '../../watcher/place/place.ts';
import { type AppParts, createApp } from '../http/app.ts';
import type { Gate } from '../http/guards.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Head } from '../ledger/store/store.ts';
import { localTokens, newInstance } from '../ledger/tokens.ts';
import { LocalLedger } from './local.ts';

/** The Ledger service alone, with no workspace. */
export class LedgerApp {
  readonly ledger: LocalLedger;
  readonly gate: Gate;
  readonly open: () => Promise<Ledger>;

  constructor(private readonly home: Home) {
    this.ledger = new LocalLedger(home);
    const { database } = readAddress(home.stateDir);
    this.open = () => this.ledger.at({ database, own: true });
    this.gate = { tokens: localTokens(home.stateDir), ledger: this.open };
  }

  readonly head = async (): Promise<Head> => (await this.open()).head();

  build(parts: Pick<AppParts, 'allowedHosts' | 'closing' | 'extend'> = {}): Hono {
    let known = '';
    // Asked of the store only until it is known, so that being alive does not depend on the database.
    const workspaceId = async (): Promise<string> => {
      known ||= (await this.head()).workspace;
      return known;
    };
    return createApp({
      ...this.gate,
      ...parts,
      workspaceId,
      instance: newInstance(this.home.stateDir),
      probe: this.head,
    });
  }
}
