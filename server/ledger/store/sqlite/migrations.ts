import type { Database } from '../../../../watcher/system/database.ts';
import { requireKnownFormat } from '../sql/driver.ts';

/** "grdl", which tells a ledger from any other SQLite file. */
export const applicationId = 0x6772646c;

// Triggers repeat what foreign keys say, because the sqlite3 shell starts with foreign keys off.
const recordChecks = (hasNewFields: string): string => `
  SELECT RAISE(ABORT, 'gradline: that is not a state of this type')
  WHERE NOT NEW.archived AND NOT EXISTS (SELECT 1 FROM ledger_states WHERE type = NEW.type AND state IS NEW.status);
  SELECT RAISE(ABORT, 'gradline: that is not a value of this field')
  FROM json_each(NEW.fields) field, json_each(iif(field.type = 'array', field.value, json_array(field.value))) item
  WHERE ${hasNewFields} AND NOT NEW.archived AND item.value IS NOT NULL
    AND EXISTS (SELECT 1 FROM ledger_choices WHERE type = NEW.type AND field = field.key)
    AND NOT EXISTS (SELECT 1 FROM ledger_choices WHERE type = NEW.type AND field = field.key AND value = item.value);
  SELECT RAISE(ABORT, 'gradline: a record changes only by an operation; use the CLI or the API')
  WHERE NOT EXISTS (
    SELECT 1 FROM events WHERE seq = NEW.seq AND record = NEW.id AND outcome = 'applied'
      AND after ->> 'type' = NEW.type AND after ->> 'rev' = NEW.rev AND after ->> 'status' IS NEW.status
      AND after ->> 'owner' IS NEW.owner AND after -> 'fields' = NEW.fields AND after ->> 'archived' = NEW.archived
      AND after ->> 'path' IS NEW.path AND after ->> 'key' IS NEW.key AND after ->> '$.claim.fence' IS NEW.fence
  );`;

const forbid = (table: string, action: string): string => `
  CREATE TRIGGER ${table}_no_${action} BEFORE ${action} ON ${table}
  BEGIN SELECT RAISE(ABORT, 'gradline: ${table} allows no ${action}'); END;`;

/** Migration N takes a ledger from `user_version` N - 1 to N. A released one is never edited. */
const migrations: readonly string[] = [
  `
  PRAGMA application_id = ${applicationId};

  CREATE TABLE ledger_identity (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    ledger TEXT NOT NULL,
    workspace TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    rev_floor INTEGER NOT NULL
  ) STRICT;
  INSERT INTO ledger_identity VALUES (1, '', '', 0, 0);

  CREATE TABLE ledger_rules (version INTEGER PRIMARY KEY, rules TEXT NOT NULL CHECK (json_valid(rules))) STRICT;
  ${forbid('ledger_rules', 'update')}
  ${forbid('ledger_rules', 'delete')}

  -- The rules in force as rows, for the constraints. A type without states has one row, whose state is NULL.
  CREATE TABLE ledger_states (type TEXT NOT NULL, state TEXT, UNIQUE (type, state)) STRICT;
  CREATE TABLE ledger_choices (type TEXT, field TEXT, value TEXT, PRIMARY KEY (type, field, value)) STRICT, WITHOUT ROWID;

  CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    at TEXT NOT NULL,
    actor TEXT NOT NULL,
    role TEXT NOT NULL,
    via TEXT NOT NULL,
    op TEXT NOT NULL,
    record TEXT,
    outcome TEXT NOT NULL CHECK (outcome IN ('applied', 'refused')),
    before TEXT,
    after TEXT,
    reason TEXT,
    code TEXT,
    args TEXT,
    rev INTEGER,
    rules INTEGER NOT NULL,
    hash TEXT NOT NULL
  ) STRICT;
  CREATE INDEX ledger_events_by_record ON events (record) WHERE record IS NOT NULL;
  CREATE INDEX ledger_events_refused ON events (outcome) WHERE outcome = 'refused';
  CREATE TRIGGER events_in_order BEFORE INSERT ON events
  WHEN NEW.seq IS NOT 1 + coalesce((SELECT max(seq) FROM events), 0)
  BEGIN SELECT RAISE(ABORT, 'gradline: events are appended in order'); END;
  ${forbid('events', 'update')}
  ${forbid('events', 'delete')}

  CREATE TABLE records (
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    status TEXT,
    rev INTEGER NOT NULL CHECK (rev > 0),
    path TEXT,
    title TEXT NOT NULL,
    owner TEXT,
    fields TEXT NOT NULL,
    key TEXT,
    archived INTEGER NOT NULL CHECK (archived IN (0, 1)),
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    origin TEXT,
    attempts INTEGER NOT NULL,
    moved_by TEXT NOT NULL,
    fence INTEGER,
    lease_ms INTEGER,
    expires_at TEXT,
    -- The events that made it and that last changed it.
    first_seq INTEGER PRIMARY KEY REFERENCES events,
    seq INTEGER NOT NULL REFERENCES events,
    -- Derived, for look-ups and the queue.
    path_nfc TEXT,
    origin_nfc TEXT,
    key_folded TEXT,
    queue_rank TEXT,
    satisfied INTEGER NOT NULL,
    -- An archived record may outlive its type.
    live_status TEXT CHECK (live_status IS iif(archived, NULL, status)),
    FOREIGN KEY (type, live_status) REFERENCES ledger_states (type, state) DEFERRABLE INITIALLY DEFERRED,
    CHECK (fence IS NULL OR owner IS NOT NULL),
    CHECK ((lease_ms IS NULL) = (expires_at IS NULL))
  ) STRICT;
  CREATE INDEX ledger_records_by_status ON records (type, status);
  CREATE INDEX ledger_records_by_path ON records (path_nfc) WHERE path_nfc IS NOT NULL;
  CREATE INDEX ledger_records_by_origin ON records (origin_nfc) WHERE origin_nfc IS NOT NULL;
  CREATE INDEX ledger_records_by_key ON records (key_folded) WHERE key_folded IS NOT NULL;
  CREATE INDEX ledger_records_by_expiry ON records (expires_at) WHERE expires_at IS NOT NULL;
  CREATE INDEX ledger_records_in_queue ON records (type, queue_rank) WHERE queue_rank IS NOT NULL;
  CREATE TRIGGER records_checked_insert BEFORE INSERT ON records BEGIN
    ${recordChecks('true')}
    SELECT RAISE(ABORT, 'gradline: that record exists') FROM records WHERE id = NEW.id OR first_seq = NEW.first_seq;
  END;
  CREATE TRIGGER records_checked_update BEFORE UPDATE ON records BEGIN
    ${recordChecks('NEW.fields != OLD.fields')}
    SELECT RAISE(ABORT, 'gradline: a record never goes back') WHERE NEW.seq < OLD.seq OR NEW.id != OLD.id;
  END;
  ${forbid('records', 'delete')}

  CREATE TABLE ledger_edges (
    source TEXT REFERENCES records (id),
    field TEXT,
    target TEXT REFERENCES records (id) DEFERRABLE INITIALLY DEFERRED,
    blocks INTEGER NOT NULL,
    PRIMARY KEY (source, field, target)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX ledger_edges_by_target ON ledger_edges (target);

  CREATE TABLE ledger_uniques (
    type TEXT,
    field TEXT,
    value TEXT,
    record TEXT NOT NULL REFERENCES records (id),
    PRIMARY KEY (type, field, value)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX ledger_uniques_by_record ON ledger_uniques (record);

  CREATE TABLE ledger_counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE ledger_replies (key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, answer TEXT NOT NULL, at TEXT NOT NULL) STRICT;
  CREATE INDEX ledger_replies_by_age ON ledger_replies (at);
  `,
  `
  -- One row while this is a clone's copy of a log on a Git remote. It is out while a batch is being written.
  CREATE TABLE ledger_remote (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    tip TEXT NOT NULL,
    synced_at TEXT NOT NULL,
    tried_at TEXT NOT NULL,
    -- Why the last catch-up failed; why the last push was turned down, and when.
    problem TEXT,
    refusal TEXT,
    refused_at TEXT
  ) STRICT;
  -- Stops a program that opened the ledger before it was connected.
  CREATE TRIGGER events_through_remote BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM ledger_remote)
  BEGIN SELECT RAISE(ABORT, 'gradline: this ledger is shared through a Git remote now; restart with a gradline that knows that'); END;

  -- The records whose leases were last set by this clone's clock.
  CREATE TABLE ledger_own_leases (record TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
  CREATE TABLE ledger_tool_calls (at TEXT, actor TEXT, tool TEXT, summary TEXT, lanes TEXT, verdict TEXT) STRICT;
  `,
];

/** A ledger of one clone stays in this format, which earlier releases can open. They must not open a shared one. */
export const unsharedFormat = 1;

/** Brings a ledger up to a format, by default this version's newest, in one transaction. */
export function migrate(db: Database, steps: readonly string[] = migrations, format = steps.length): void {
  requireKnownFormat(db.version, steps.length);
  if (db.version >= format) return;
  db.transaction(() => {
    for (let version = db.version; version < format; version++) {
      db.connection.exec(`${steps[version]}; PRAGMA user_version = ${version + 1}`);
    }
  });
}
