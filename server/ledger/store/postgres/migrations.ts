import { requireKnownFormat } from '../sql/driver.ts';
import type { Connection } from './connection.ts';

const forbid = (table: string, actions: string): string => `
  CREATE TRIGGER ${table}_kept BEFORE ${actions} ON ${table} FOR EACH STATEMENT EXECUTE FUNCTION refuse();`;

/** Migration N takes a ledger from format N - 1 to N. A released one is never edited. The tables are SQLite's. */
const migrations: readonly string[] = [
  `
  CREATE SCHEMA gradline_views;
  CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE 'gradline: % allows no %', TG_TABLE_NAME, lower(TG_OP); END $$;

  CREATE TABLE ledger_identity (
    single int PRIMARY KEY CHECK (single = 1), ledger text NOT NULL, workspace text NOT NULL, epoch int NOT NULL, rev_floor bigint NOT NULL
  );
  INSERT INTO ledger_identity VALUES (1, '', '', 0, 0);
  CREATE TABLE ledger_rules (version int PRIMARY KEY, rules text NOT NULL CHECK (rules::json IS NOT NULL));
  ${forbid('ledger_rules', 'UPDATE OR DELETE OR TRUNCATE')}
  CREATE TABLE ledger_states (type text NOT NULL, state text, UNIQUE (type, state));
  CREATE TABLE ledger_choices (type text, field text, value text, PRIMARY KEY (type, field, value));

  CREATE TABLE events (
    seq bigint PRIMARY KEY, at text NOT NULL, actor text NOT NULL, role text NOT NULL, via text NOT NULL, op text NOT NULL,
    record text COLLATE "C", outcome text NOT NULL CHECK (outcome IN ('applied', 'refused')),
    before text, after text, reason text, code text, args text, rev bigint, rules int NOT NULL, hash text NOT NULL
  );
  CREATE INDEX ON events (record, seq) WHERE record IS NOT NULL;
  CREATE INDEX ON events (seq) WHERE outcome = 'refused';
  CREATE FUNCTION check_event() RETURNS trigger LANGUAGE plpgsql SET search_path = gradline AS $$ BEGIN
    IF NEW.seq <> 1 + coalesce((SELECT max(seq) FROM events), 0) THEN RAISE 'gradline: events are appended in order'; END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER events_in_order BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION check_event();
  ${forbid('events', 'UPDATE OR DELETE OR TRUNCATE')}

  -- What is compared or sorted goes by its bytes, whatever the database's locale.
  CREATE TABLE records (
    id text COLLATE "C" NOT NULL UNIQUE, type text NOT NULL, status text, rev bigint NOT NULL CHECK (rev > 0),
    path text, title text NOT NULL, owner text, fields text NOT NULL, key text, archived int NOT NULL CHECK (archived IN (0, 1)),
    created_at text NOT NULL, updated_at text NOT NULL, origin text, attempts int NOT NULL, moved_by text NOT NULL,
    fence bigint, lease_ms bigint, expires_at text COLLATE "C",
    first_seq bigint PRIMARY KEY REFERENCES events, seq bigint NOT NULL REFERENCES events,
    path_nfc text, origin_nfc text, key_folded text, queue_rank text COLLATE "C", satisfied int NOT NULL,
    live_status text CHECK (live_status IS NOT DISTINCT FROM CASE archived WHEN 0 THEN status END),
    FOREIGN KEY (type, live_status) REFERENCES ledger_states (type, state) DEFERRABLE INITIALLY DEFERRED,
    CHECK (fence IS NULL OR owner IS NOT NULL),
    CHECK ((lease_ms IS NULL) = (expires_at IS NULL))
  );
  CREATE INDEX ON records (type, status, first_seq);
  CREATE INDEX ON records USING hash (path_nfc);
  CREATE INDEX ON records USING hash (origin_nfc);
  CREATE INDEX ON records USING hash (key_folded);
  CREATE INDEX ON records (expires_at) WHERE expires_at IS NOT NULL;
  CREATE INDEX ON records (type, queue_rank, first_seq) WHERE queue_rank IS NOT NULL;
  CREATE FUNCTION check_record() RETURNS trigger LANGUAGE plpgsql SET search_path = gradline AS $$ BEGIN
    IF NEW.archived = 0 AND NOT EXISTS (SELECT FROM ledger_states WHERE type = NEW.type AND state IS NOT DISTINCT FROM NEW.status)
      THEN RAISE 'gradline: that is not a state of this type'; END IF;
    IF NEW.archived = 0 AND EXISTS (
      SELECT FROM jsonb_each(NEW.fields::jsonb) given,
        jsonb_array_elements_text(CASE jsonb_typeof(given.value) WHEN 'array' THEN given.value ELSE jsonb_build_array(given.value) END) item
      WHERE item IS NOT NULL AND item <> ALL (SELECT value FROM ledger_choices WHERE type = NEW.type AND field = given.key)
        AND EXISTS (SELECT FROM ledger_choices WHERE type = NEW.type AND field = given.key)
    ) THEN RAISE 'gradline: that is not a value of this field'; END IF;
    IF NOT EXISTS (
      SELECT FROM events, CAST(after AS jsonb) made WHERE seq = NEW.seq AND record = NEW.id AND outcome = 'applied'
        AND made -> 'fields' = NEW.fields::jsonb AND (made ->> 'archived')::boolean = (NEW.archived = 1)
        AND (made ->> 'type', made ->> 'rev', made ->> 'status', made ->> 'owner', made ->> 'path', made ->> 'key', made #>> '{claim,fence}')
          IS NOT DISTINCT FROM (NEW.type, NEW.rev::text, NEW.status, NEW.owner, NEW.path, NEW.key, NEW.fence::text)
    ) THEN RAISE 'gradline: a record changes only by an operation; use the CLI or the API'; END IF;
    IF TG_OP = 'UPDATE' AND (NEW.seq < OLD.seq OR NEW.id <> OLD.id) THEN RAISE 'gradline: a record never goes back'; END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER records_checked BEFORE INSERT OR UPDATE ON records FOR EACH ROW EXECUTE FUNCTION check_record();
  ${forbid('records', 'DELETE OR TRUNCATE')}

  CREATE TABLE ledger_edges (
    source text COLLATE "C" REFERENCES records (id), field text,
    target text COLLATE "C" REFERENCES records (id) DEFERRABLE INITIALLY DEFERRED, blocks int NOT NULL, PRIMARY KEY (source, field, target)
  );
  CREATE INDEX ON ledger_edges (target);
  -- A B-tree entry holds about 2,700 bytes, and a value can be longer.
  CREATE TABLE ledger_uniques (type text NOT NULL, field text NOT NULL, value text NOT NULL, record text COLLATE "C" NOT NULL REFERENCES records (id));
  CREATE UNIQUE INDEX ON ledger_uniques (type, field, md5(value));
  CREATE INDEX ON ledger_uniques USING hash (value);
  CREATE INDEX ON ledger_uniques (record);
  CREATE TABLE ledger_counters (name text PRIMARY KEY, value bigint NOT NULL);
  CREATE TABLE ledger_replies (key text PRIMARY KEY, fingerprint text NOT NULL, answer text NOT NULL, at text COLLATE "C" NOT NULL);
  CREATE INDEX ON ledger_replies (at);
  CREATE TABLE ledger_sealed (name text PRIMARY KEY, text text NOT NULL);

  CREATE VIEW gradline_views.records AS
    SELECT id, type, status, rev, path, title, owner, fields::json, key, archived, created_at, updated_at, origin, attempts, moved_by,
      fence, lease_ms, expires_at, first_seq, seq FROM records;
  CREATE VIEW gradline_views.events AS
    SELECT seq, at, actor, role, via, op, record, outcome, before::json, after::json, reason, code, args::json, rev, rules, hash FROM events;
  `,
];

/** Brings the schema `gradline` up to this version's format. Call it in a transaction. */
export async function migrate(connection: Connection): Promise<void> {
  // Servers may start at the same moment, before there is any row to lock.
  await connection.ask(`SELECT pg_advisory_xact_lock(hashtext('gradline'));
    CREATE SCHEMA IF NOT EXISTS gradline; CREATE TABLE IF NOT EXISTS gradline.ledger_format (version int PRIMARY KEY)`);
  const { rowCount } = await connection.ask('SELECT FROM ledger_format');
  requireKnownFormat(rowCount ?? 0, migrations.length);
  for (const [at, step] of migrations.entries())
    if (at >= (rowCount ?? 0)) await connection.ask(`${step}; INSERT INTO ledger_format VALUES (${at + 1})`);
}
