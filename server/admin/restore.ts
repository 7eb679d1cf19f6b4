import { createReadStream, existsSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { builtinTypes, typeNamed } from '../../schemas/builtin/registry.ts';
import type { Caller } from '../../schemas/model/caller.ts';
import { settingsSchema } from '../../schemas/model/config.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { attempt, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import type { Rules } from '../../schemas/model/type.ts';
import { readConfig } from '../../watcher/place/config.ts';
import { openTree } from '../../watcher/place/open-tree.ts';
import type { Home } from '../../watcher/place/place.ts';
import { findStamps } from '../../watcher/place/stamps.ts';
import { bytesAt, withOpenFile } from '../../watcher/system/read.ts';
import { Scope } from '../../watcher/tree/scope.ts';
import { endClaim, operate } from '../ledger/commands/operate.ts';
import { ledgerItself, Session } from '../ledger/commands/session.ts';
import { dropContact } from '../ledger/git/contact.ts';
import { importLines } from '../ledger/import.ts';
import { eachRecord } from '../ledger/store/lookup.ts';
import type { PostgresStore } from '../ledger/store/postgres/postgres-store.ts';
import { copyPages } from '../ledger/store/sqlite/copy.ts';
import { install, replacedPathIn, withDraftStore } from '../ledger/store/sqlite/draft.ts';
import { unpackTexts } from '../ledger/store/sqlite/sealed.ts';
import { ifDamaged, type SqliteStore, withStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Snapshot, Transaction } from '../ledger/store/store.ts';
import { verify } from '../ledger/verify.ts';

/** How far revision numbers jump past the highest that can be found, to clear any that only other clones have seen. */
const revJump = 10_000;

export interface Restored {
  epoch: number;
  events: number;
  records: number;
  /** Where the ledger that was replaced is kept. */
  replaced: string | null;
}

/** The highest numbers that are known to have been used. */
export interface HighWater {
  workspace: string;
  epoch: number;
  rev: number;
}

export function startOf(file: string): Buffer {
  return withOpenFile(file, 'r', (fd) => bytesAt(fd, 0, 100));
}

export const isSqliteFile = (file: string): boolean => startOf(file).toString('latin1', 0, 16) === 'SQLite format 3\0';

/** Windows PowerShell's `>` writes UTF-16. */
async function* linesIn(file: string): AsyncGenerator<string> {
  const encoding = startOf(file)[0] === 0xff ? 'utf16le' : 'utf8';
  yield* createInterface({ input: createReadStream(file, { encoding }), crlfDelay: Number.POSITIVE_INFINITY });
}

export async function highWaterOf(snapshot: Snapshot): Promise<HighWater> {
  let { workspace, epoch, revFloor: rev } = await snapshot.head();
  for await (const record of eachRecord(snapshot, {})) rev = Math.max(rev, record.rev);
  return { workspace, epoch, rev };
}

function stampsIn({ place }: Home, rules: Rules): { rev: number }[] {
  if (!place) return [];
  const config = attempt(() => readConfig(place.root));
  return [
    ...findStamps(
      openTree(place),
      new Scope(config instanceof Problem ? settingsSchema.parse({}) : config.settings, rules),
    ),
  ];
}

/** Ends every claim, and numbers new revisions past all that may have been lost. */
export async function beginEpoch(
  tx: Transaction,
  home: Home,
  caller: Caller,
  replaced: HighWater | undefined,
): Promise<number> {
  const session = await Session.begin(tx, new Date());
  const restored = await highWaterOf(tx);
  const highest = stampsIn(home, session.rules).reduce(
    (most, { rev }) => Math.max(most, rev < 1e12 ? rev : 0),
    Math.max(restored.rev, replaced?.rev ?? 0),
  );
  const epoch = Math.max(restored.epoch, replaced?.epoch ?? 0) + 1;
  const revFloor = Math.round(highest / revJump + 1) * revJump;
  session.head = { ...session.head, epoch, revFloor };
  await tx.putIdentity(session.head);
  const reason = `Restored to event ${session.head.seq}.`;
  await session.append(caller, { op: ledgerOps.restore, after: { epoch, rev_floor: revFloor }, reason });
  for await (const record of eachRecord(tx, { archived: false })) {
    const { on_expire } = typeNamed(session.rules, record.type).definition;
    if (record.claim) await endClaim(session, record, on_expire, `The claim of ${record.owner} ended with a restore.`);
  }
  for (const { name: type, onRestore: op } of builtinTypes.values()) {
    if (!op) continue;
    for await (const record of eachRecord(tx, { type }))
      await operate({ session, caller: ledgerItself }, record, { op, args: {} });
  }
  return epoch;
}

/** The ledger that a restore replaces. */
interface Target {
  highWater(): Promise<HighWater | undefined>;
  /** Returns where what was there is kept. */
  install(draft: string, texts: ReadonlyMap<string, string>): Promise<string | null>;
}

const inFile = ({ ledgerPath }: Home): Target => ({
  highWater: async () =>
    existsSync(ledgerPath) ? withStore(ledgerPath, (store) => store.read(highWaterOf)).catch(ifDamaged) : undefined,
  async install(draft, texts) {
    const keptAt = await install(draft, ledgerPath);
    // Only now, since the ledger that was here would have swept them away.
    await withStore(ledgerPath, (store) =>
      store.transaction(async (tx) => {
        for (const [name, text] of texts) await tx.putSealed(name, text);
      }),
    );
    return keptAt;
  },
});

const inDatabase = ({ stateDir }: Home, database: PostgresStore): Target => ({
  highWater: () => database.read(highWaterOf),
  async install(draft, texts) {
    const keepAt = replacedPathIn(stateDir);
    return (await withStore(draft, ({ db }) => database.replaceWith(db, texts, keepAt))) ? keepAt : null;
  },
});

/** Replaces the ledger, in its file or in `database`, with a backup or an export, once that has been verified. It starts a new epoch. */
export async function restore(home: Home, file: string, caller: Caller, database?: PostgresStore): Promise<Restored> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new Problem('not_found', `There is no file ${file}.`, say`${command('doctor')} lists the backups.`);
  const unusable = (cause: string): Problem =>
    new Problem(
      'unreadable',
      `${file} cannot be restored. ${cause}`,
      'Use another backup or export. Nothing was changed.',
    );
  const target = database ? inDatabase(home, database) : inFile(home);
  const replaced = await target.highWater();
  const isBackup = isSqliteFile(file);

  return withDraftStore(
    home.stateDir,
    async (store) => (isBackup ? undefined : store.transaction((tx) => importLines(tx, linesIn(file)))),
    async (draft) => {
      const prepare = async (
        store: SqliteStore,
      ): Promise<Omit<Restored, 'replaced'> & { texts: Map<string, string> }> => {
        const { problems, events, records } = await store.read(verify);
        if (problems[0]) throw unusable(problems[0]);
        const { workspace } = await store.read((snapshot) => snapshot.head());
        const own = home.place?.id ?? (replaced?.workspace || workspace);
        if (workspace !== own) throw unusable(`It belongs to the workspace ${workspace}, and this is ${own}.`);
        const epoch = await store.transaction((tx) => {
          // It may be the backup of a clone's copy.
          dropContact(store.db);
          return beginEpoch(tx, home, caller, replaced);
        });
        return { events, records, epoch, texts: unpackTexts(store.db) };
      };
      const copied = isBackup ? copyPages(file, draft) : Promise.resolve();
      const result = await copied.then(() => withStore(draft, prepare)).catch(ifDamaged);
      if (!result) throw unusable('It is damaged, or not a ledger.');
      const { texts, ...restored } = result;
      return { ...restored, replaced: await target.install(draft, texts) };
    },
  );
}
