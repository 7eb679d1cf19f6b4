import { randomBytes } from 'node:crypto';
import { Problem } from '../../schemas/model/problem.ts';
import type { Phrase } from '../../schemas/model/remedy.ts';
import { backupDirOf, type Home, type Place } from '../../watcher/place/place.ts';
import { backUpIfDue } from '../admin/backups.ts';
import { Secret } from '../ledger/commands/secret.ts';
import { Ledger } from '../ledger/ledger.ts';
import { inodeOf, SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Store } from '../ledger/store/store.ts';
import { localSecret } from '../ledger/tokens.ts';

/** How long the finding that a workspace has stamps and no ledger is trusted. Finding it takes a scan. */
const absenceMs = 30_000;

const secretName = 'claim.secret';

const ledgerOn = (store: Store, key: string): Ledger =>
  new Ledger({ store, secret: new Secret(key), now: () => new Date(), random: Math.random });

async function openSqlite({ ledgerPath: path, stateDir }: Home): Promise<Ledger> {
  const key = localSecret(stateDir, secretName);
  return ledgerOn(await SqliteStore.open(path), key);
}

/** Opens the ledger in a PostgreSQL database. Servers that share it share the secret of its claim tokens. */
export async function openPostgres(url: string): Promise<Ledger> {
  const store = await (await import('../ledger/store/postgres/postgres-store.ts')).PostgresStore.open(url);
  const key = await store.transaction(async (tx) => {
    const known = (await tx.sealed(secretName)) ?? randomBytes(24).toString('hex');
    await tx.putSealed(secretName, known);
    return known;
  });
  return ledgerOn(store, key);
}

/** Throws unless the ledger is this workspace's, or is vacant. */
export function requireOwn(location: string, workspace: string, place: Place | undefined, hint: Phrase): void {
  if (place && workspace !== '' && workspace !== place.id)
    throw new Problem('no_ledger', `${location} belongs to the workspace ${workspace}, and this is ${place.id}.`, hint);
}

/** The ledger that a state folder has or names: made if it may be, and opened again if its file is replaced. */
export class LocalLedger {
  private current: { ledger: Ledger; source: string } | undefined;
  private opening: Promise<Ledger> | undefined;
  private absence: { problem: Problem; until: number } | undefined;

  constructor(private readonly home: Home) {}

  /** In this PostgreSQL database, or with none in the SQLite file. */
  async at(database: string | undefined): Promise<Ledger> {
    if (this.current?.source === this.sourceOf(database)) return this.current.ledger;
    this.opening ??= this.open(database).finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  /** What tells one ledger from the next. */
  private sourceOf(database: string | undefined): string {
    return database ?? String(inodeOf(this.home.ledgerPath));
  }

  private async open(database: string | undefined): Promise<Ledger> {
    const { ledgerPath, place } = this.home;
    await this.close();
    if (database === undefined && inodeOf(ledgerPath) === undefined) await this.create();
    const source = this.sourceOf(database);
    const ledger = database === undefined ? await openSqlite(this.home) : await openPostgres(database);
    try {
      const { workspace } = await ledger.head();
      requireOwn(ledger.store.location, workspace, place, 'Give each workspace its own GRADLINE_STATE_DIR.');
    } catch (error) {
      await ledger.close();
      throw error;
    }
    this.current = { ledger, source };
    return ledger;
  }

  private async create(): Promise<void> {
    if (this.absence && Date.now() < this.absence.until) throw this.absence.problem;
    try {
      await (await import('../admin/create.ts')).createLedger(this.home);
    } catch (error) {
      if (error instanceof Problem && error.code === 'no_ledger')
        this.absence = { problem: error, until: Date.now() + absenceMs };
      throw error;
    }
  }

  /** Makes an automatic backup of an open SQLite ledger, if one is due. */
  async backUp(maxAgeMs?: number): Promise<void> {
    const ledger = this.current?.ledger;
    const head = ledger?.store instanceof SqliteStore ? await ledger.head().catch(() => undefined) : undefined;
    if (head?.workspace)
      await backUpIfDue({ ledgerPath: this.home.ledgerPath, backupDir: backupDirOf(head.workspace) }, head, maxAgeMs);
  }

  async close(): Promise<void> {
    const closing = this.current?.ledger.close();
    this.current = undefined;
    await closing;
  }
}
