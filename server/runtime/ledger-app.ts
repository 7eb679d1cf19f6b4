import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Hono } from 'hono';
import { Problem } from '../../schemas/model/problem.ts';
import { readAddress } from '../../watcher/place/address.ts';
import type { Home } from '../../watcher/place/place.ts';
import { movedOrDeleted } from '../../watcher/system/lock.ts';
import { type AppParts, createApp } from '../http/app.ts';
import type { Gate } from '../http/guards.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Head } from '../ledger/store/store.ts';
import { localTokens, newInstance } from '../ledger/tokens.ts';
import { LocalLedger } from './local.ts';

const probeMs = 2000;

/** The Ledger service alone, with no workspace. */
export class LedgerApp {
  readonly ledger: LocalLedger;
  readonly gate: Gate;
  readonly open: () => Promise<Ledger>;
  private workspace = '';
  private probing: Promise<Head> | undefined;

  constructor(private readonly home: Home) {
    this.ledger = new LocalLedger(home, true);
    const { database } = readAddress(home.stateDir);
    this.open = async () => {
      // Otherwise a vacant ledger would be made in the old place.
      if (!database && !existsSync(home.stateDir)) throw movedOrDeleted(home.stateDir);
      return this.ledger.at({ database, own: true });
    };
    this.gate = { tokens: localTokens(home.stateDir), ledger: this.open };
  }

  readonly head = async (): Promise<Head> => {
    const head = await (await this.open()).head();
    this.workspace = head.workspace;
    return head;
  };

  /** Throws unless the ledger can be read and written, and says so soon. */
  async probe(): Promise<Head> {
    const look = async (): Promise<Head> => {
      await (await this.open()).store.requireWritable?.();
      return this.head();
    };
    // Probes that come while one waits share it, so that they cannot take every connection.
    this.probing ??= look().finally(() => {
      this.probing = undefined;
    });
    const head = await Promise.race([this.probing, delay(probeMs, undefined, { ref: false })]);
    if (head) return head;
    throw new Problem('unavailable', `The database has not answered for ${probeMs / 1000} s.`, 'Check the database.');
  }

  build(parts: Pick<AppParts, 'allowedHosts' | 'closing' | 'extend' | 'probe'> = {}): Hono {
    // Asked of the store only until it is known, so that being alive does not depend on the database.
    const workspaceId = async (): Promise<string> => this.workspace || (await this.head()).workspace;
    return createApp({
      ...this.gate,
      ...parts,
      workspaceId,
      instance: newInstance(this.home.stateDir),
    });
  }
}
