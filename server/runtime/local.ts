import { randomBytes } from 'node:crypto';
import { Problem } from '../../schemas/model/problem.ts';
import type { Phrase } from '../../schemas/model/remedy.ts';
import { withoutPassword } from '../../schemas/model/text.ts';
import { type Address, isDueToJoin, readAddress } from '../../watcher/place/address.ts';
import { backupDirOf, type Home, type Place } from '../../watcher/place/place.ts';
import { inodeOf } from '../../watcher/system/read.ts';
import { backUpIfDue } from '../admin/backups.ts';
import { Secret } from '../ledger/commands/secret.ts';
import { Ledger } from '../ledger/ledger.ts';
import { isSilence } from '../ledger/store/postgres/away.ts';
import type { PostgresStore } from '../ledger/store/postgres/postgres-store.ts';
import { backUpFile } from '../ledger/store/sqlite/copy.ts';
import { SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Store } from '../ledger/store/store.ts';
import { localSecret } from '../ledger/tokens.ts';

/** How long the finding that no ledger can be made, joined or reached is trusted. Finding it takes a scan, or the network. */
const absenceMs = 30_000;

const secretName = 'claim.secret';

const ledgerOn = (store: Store, key: string): Ledger =>
  new Ledger({ store, secret: new Secret(key), now: () => new Date(), random: Math.random });

const plainDatabases = new Set<string>();

/** Said once in a process, and on standard error, which every door leaves free. */
function notePlainText(url: string): void {
  if (plainDatabases.has(url)) return;
  plainDatabases.add(url);
  console.error(
    `note: The connection to ${withoutPassword(url)} is not encrypted. Put sslmode=verify-full in the URL to insist on TLS, or sslmode=disable to accept plain text.`,
  );
}

export async function openPostgresStore(url: string): Promise<PostgresStore> {
  const { PostgresStore } = await import('../ledger/store/postgres/postgres-store.ts');
  return PostgresStore.open(url, () => notePlainText(url));
}

/** Opens the ledger in a PostgreSQL database. Servers that share it share the secret of its claim tokens. */
export async function openPostgres(url: string): Promise<Ledger> {
  const store = await openPostgresStore(url);
  const key = await store
    .transaction(async (tx) => {
      const known = (await tx.sealed(secretName)) ?? randomBytes(24).toString('hex');
      await tx.putSealed(secretName, known);
      return known;
    })
    .catch((error: unknown) => store.close().then(() => Promise.reject(error)));
  return ledgerOn(store, key);
}

/** Throws unless the ledger is this workspace's, or is vacant. */
export function requireOwn(location: string, workspace: string, place: Place | undefined, hint: Phrase): void {
  if (place && workspace !== '' && workspace !== place.id)
    throw new Problem('no_ledger', `${location} belongs to the workspace ${workspace}, and this is ${place.id}.`, hint);
}

/** The ledger that a state folder has or names: made or joined if it may be, and opened again if it is replaced. */
export class LocalLedger {
  private current: { ledger: Ledger; source: string } | undefined;
  private opening: Promise<Ledger> | undefined;
  private absence: { problem: Problem; source: string; until: number } | undefined;

  constructor(
    private readonly home: Home,
    private readonly isServed = false,
  ) {}

  get staleSince(): string | undefined {
    return this.current?.ledger.store.replica?.staleSince;
  }

  async at(address: Address): Promise<Ledger> {
    if (this.current?.source === this.sourceOf(address)) return this.current.ledger;
    this.opening ??= this.open(address).finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  /** What tells one ledger from the next. */
  private sourceOf(address: Address): string {
    const { ledgerPath, place } = this.home;
    return address.database ?? `${inodeOf(ledgerPath)} ${JSON.stringify(address.git)} ${isDueToJoin(place, address)}`;
  }

  private async open(address: Address): Promise<Ledger> {
    const { stateDir, ledgerPath, place } = this.home;
    const { database, git } = address;
    await this.close();
    const isHere = inodeOf(ledgerPath) !== undefined;
    let source = this.sourceOf(address);
    let store: Store | undefined =
      git && place && isHere ? await (await import('./clone.ts')).openGitStore(place, git) : undefined;
    if (place && !store && (git || isDueToJoin(place, address))) {
      await this.provide(source, async () => (await import('../admin/join.ts')).join(place));
      const joined = readAddress(stateDir);
      if (joined.git) return this.open(joined);
    }
    if (database === undefined && !isHere) {
      await this.provide(source, async () => (await import('../admin/create.ts')).createLedger(this.home));
      source = this.sourceOf(address);
    }
    if (database === undefined) store ??= await SqliteStore.open(ledgerPath);
    const ledger = store
      ? ledgerOn(store, localSecret(stateDir, secretName))
      : await this.provide(source, () => openPostgres(database ?? ''));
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

  private async provide<T>(source: string, work: () => Promise<T>): Promise<T> {
    if (this.absence?.source === source && Date.now() < this.absence.until) throw this.absence.problem;
    try {
      return await work();
    } catch (error) {
      if (
        error instanceof Problem &&
        (error.code === 'no_ledger' || isSilence(error) || isDueToJoin(this.home.place, {}))
      )
        this.absence = { problem: error, source, until: Date.now() + absenceMs };
      throw error;
    }
  }

  /** Makes an automatic backup of an open ledger or copy, if one is due. */
  async backUp(maxAgeMs?: number): Promise<void> {
    const { ledgerPath, stateDir } = this.home;
    const opened = this.current?.ledger.store;
    const store = opened?.replica?.copy ?? opened;
    // Copying a database takes the network, so only a server does it unasked.
    if (!store || store.readOnly || (store.backUp && !this.isServed)) return;
    const head = await store.read((snapshot) => snapshot.head()).catch(() => undefined);
    const backUpTo = (path: string): Promise<void> => store.backUp?.(path) ?? backUpFile(ledgerPath, path);
    if (head?.workspace)
      await backUpIfDue({ stateDir, backupDir: backupDirOf(head.workspace) }, head, backUpTo, maxAgeMs);
  }

  async close(): Promise<void> {
    const closing = this.current?.ledger.close();
    this.current = undefined;
    await closing;
  }
}
