import { chmodSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import { commandSchema } from '../../schemas/api/command.ts';
import { roleSchema, viaSchema } from '../../schemas/model/caller.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { recordSchema } from '../../schemas/model/record.ts';
import { systemFaultOf } from '../../schemas/model/system-faults.ts';
import { Database, isCorruption } from '../system/database.ts';
import { sqlite } from '../system/sqlite.ts';
import { Outbox, outboxSchema } from './outbox.ts';
import { Replies, repliesSchema } from './replies.ts';
import { Rescues, rescuesSchema } from './rescues.ts';

const schema = `
  CREATE TABLE IF NOT EXISTS change (only INTEGER PRIMARY KEY, entry TEXT);
  CREATE TABLE IF NOT EXISTS writes (path TEXT, before BLOB, after BLOB, deed TEXT);
  CREATE TABLE IF NOT EXISTS owed (owed TEXT);
  CREATE TABLE IF NOT EXISTS parked (parked TEXT);
  ${outboxSchema}; ${repliesSchema}; ${rescuesSchema}`;

/** Where commits fail for good, older changes lose their own commit, and go into the next ordinary one. */
const maxOwed = 100;

/** One file of a change. Undefined is no file. */
export interface Write {
  path: string;
  before?: Buffer;
  after?: Buffer;
  /** What was done to it, for the commit's message. */
  deed?: string;
}

const owedSchema = z.object({
  /** `workspace` takes the catalog along; `files` looks at no others than `paths`. */
  reach: z.enum(['files', 'workspace']),
  paths: z.array(z.string()),
  /** The branch that was checked out. */
  branch: z.string().optional(),
  /** The record whose file is to show it. */
  commanded: z.string().optional(),
  /** Absent where the files are left uncommitted. `also` is committed even from outside the layers. */
  commit: z
    .object({
      headline: z
        .object({ subject: z.string(), kind: z.literal('move').optional(), relinked: z.array(z.string()).optional() })
        .optional(),
      also: z.array(z.string()),
      toSnapshot: z.boolean().optional(),
    })
    .optional(),
});

/** What a change still lacks once its files are written: a pass over them, and their commit. */
export type Owed = z.infer<typeof owedSchema>;

const entrySchema = z.object({
  caller: z.object({ actor: z.string(), role: roleSchema, via: viaSchema, token: z.string().optional() }),
  /** The idempotency key of its commands, under which they can be sent again. */
  id: z.string(),
  commands: z.array(commandSchema),
  optional: z.array(commandSchema),
  /** The ledger's answer, once it has said yes. */
  records: z.array(recordSchema.nullable()).optional(),
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  /** The branch whose files it was planned for. Absent on a detached HEAD. */
  branch: z.string().optional(),
  owed: owedSchema.optional(),
  result: z.unknown().optional(),
  /** Where its outcome is to be remembered, if its caller gave a key. */
  slot: z.object({ key: z.string(), request: z.string() }).optional(),
});

/** A change that has been decided on. */
export type Entry = z.infer<typeof entrySchema> & { writes: Write[] };

export type Move = Entry['moves'][number];

const bytesSchema = z.codec(z.string(), z.custom<Buffer>(), {
  decode: (text) => Buffer.from(text, 'base64'),
  encode: (bytes) => bytes.toString('base64'),
});
const writeSchema = z.object({
  path: z.string(),
  before: bytesSchema.optional(),
  after: bytesSchema.optional(),
  deed: z.string().optional(),
});

const parkedSchema = z.object({
  branch: z.string(),
  /** What it had changed and not committed, and so came along to another branch. */
  carried: z.array(z.string()),
  entry: entrySchema.extend({ writes: z.array(writeSchema) }).optional(),
  owed: owedSchema.optional(),
});

/** A change that waits for its branch to be checked out again: all of it, or only its commit. */
export type Parked = z.infer<typeof parkedSchema>;

type WriteRow = [path: string, before: Buffer | null, after: Buffer | null, deed: string | null];

function connect(path: string): Database {
  const db = new Database(path, { orCopy: true });
  try {
    // An entry can hold a token or a sealed rationale, of which no trace may stay in a log or a free page.
    db.connection.exec('PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON');
    // On macOS a plain fsync, which is SQLite's default, stops short of the disk.
    db.connection.pragma('fullfsync = ON');
    if (db.connection.pragma('quick_check', { simple: true }) !== 'ok')
      throw new (sqlite().SqliteError)(path, 'SQLITE_CORRUPT');
    if (db.version >= 3) return db;
    if (!db.connection.memory) chmodSync(path, 0o600);
    db.connection.pragma('auto_vacuum = FULL');
    db.transaction(() => db.connection.exec(`${schema}; PRAGMA user_version = 3`));
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/**
 * What a work tree must not forget, since nothing else knows it: the change under way, the commits that changes are
 * owed, the answers to idempotency keys, the outbox, and what was kept aside. Every step is synced, and healing leaves it alone.
 */
export class Journal {
  readonly outbox: Outbox;
  readonly replies: Replies;
  readonly rescues: Rescues;

  private constructor(private readonly db: Database) {
    this.outbox = new Outbox(db);
    this.replies = new Replies(db);
    this.rescues = new Rescues(db);
  }

  /** One that is damaged would stop all work, so it is put aside, and `onDamage` is told where. */
  static open(path: string, onDamage: (keptAt: string) => void): Journal {
    try {
      return new Journal(connect(path));
    } catch (error) {
      if (!isCorruption(error)) throw error;
      const keptAt = `${path}.damaged-${Date.now()}`;
      renameSync(path, keptAt);
      onDamage(keptAt);
      return new Journal(connect(path));
    }
  }

  transaction<T>(work: () => T): T {
    return this.db.transaction(work);
  }

  /** There is room for one change at a time. */
  begin({ writes, ...entry }: Entry): void {
    // One that could not be read back would stop all work.
    const [issue] = entrySchema.safeParse(entry).error?.issues ?? [];
    if (issue)
      throw new Problem(
        'invalid_value',
        `${issue.path.join('.')}: ${issue.message}.`,
        'Correct it. Nothing was changed.',
      );
    const [earlier] = this.db.column<string>("SELECT entry ->> 'id' FROM change");
    if (earlier && existsSync(this.dropMark(earlier))) {
      this.end();
      rmSync(this.dropMark(earlier));
    }
    this.transaction(() => {
      this.db.run('INSERT INTO change VALUES (1, ?)', JSON.stringify(entry));
      for (const { path, before, after, deed } of writes)
        this.db.run('INSERT INTO writes VALUES (?, ?, ?, ?)', path, before, after, deed);
    });
  }

  entry(): Entry | undefined {
    const [text] = this.db.column<string>('SELECT entry FROM change');
    if (text === undefined) return undefined;
    const entry = entrySchema.parse(JSON.parse(text));
    if (existsSync(this.dropMark(entry.id))) return undefined;
    const writes = this.db.rows<WriteRow>('SELECT * FROM writes ORDER BY rowid').map(([path, before, after, deed]) => ({
      path,
      before: before ?? undefined,
      after: after ?? undefined,
      deed: deed ?? undefined,
    }));
    return { ...entry, writes };
  }

  private dropMark(id: string): string {
    return `${this.db.connection.name}.dropped-${encodeURIComponent(id)}`;
  }

  /** Ends a change as never begun. On a full disk an empty file, which takes no room, has to say so. */
  drop({ id }: Entry): void {
    try {
      this.end();
    } catch (error) {
      if (systemFaultOf(error)?.code !== 'unwritable') throw error;
      writeFileSync(this.dropMark(id), '', { flush: true });
    }
  }

  noteAccepted(records: NonNullable<Entry['records']>): void {
    this.db.run("UPDATE change SET entry = json_set(entry, '$.records', json(?))", JSON.stringify(records));
  }

  /** Ends the change under way: as done, with what it is owed, or as never begun. */
  end(owed?: Owed): void {
    this.transaction(() => {
      this.db.connection.exec('DELETE FROM change; DELETE FROM writes');
      if (owed) this.db.run('INSERT INTO owed VALUES (?)', JSON.stringify(owed));
      this.db.run('DELETE FROM owed WHERE rowid <= (SELECT max(rowid) FROM owed) - ?', maxOwed);
    });
  }

  /** By their numbers, oldest first. There are several only while Git takes no commit. */
  owed(): [number, Owed][] {
    const rows = this.db.rows<[number, string]>('SELECT rowid, owed FROM owed ORDER BY rowid');
    return rows.map(([number, text]) => [number, owedSchema.parse(JSON.parse(text))]);
  }

  notePaid(number: number): void {
    this.db.run('DELETE FROM owed WHERE rowid = ?', number);
  }

  park(parked: Parked): void {
    this.db.run('INSERT INTO parked VALUES (?)', JSON.stringify(parkedSchema.encode(parked)));
  }

  /** By their numbers, oldest first. */
  parked(): [number, Parked][] {
    const rows = this.db.rows<[number, string]>('SELECT rowid, parked FROM parked ORDER BY rowid');
    return rows.map(([number, text]) => [number, parkedSchema.parse(JSON.parse(text))]);
  }

  /** Takes it off that list, and makes `resumed` the change under way or the one that is owed a commit. */
  unpark(number: number, resumed?: Parked): void {
    this.transaction(() => {
      this.db.run('DELETE FROM parked WHERE rowid = ?', number);
      if (resumed?.entry) this.begin(resumed.entry);
      else if (resumed) this.end(resumed.owed);
    });
  }

  close(): void {
    this.db.close();
  }
}
