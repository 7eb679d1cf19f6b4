import pg from 'pg';
import type { InputOf, OutputOf } from '../../../../schemas/api/calls.ts';
import { errorCode } from '../../../../schemas/model/failures.ts';
import { limits } from '../../../../schemas/model/limits.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { own } from '../../../../schemas/model/text.ts';
import { distinctNames } from '../../query/protocol.ts';
import { onlyReads, readHint, requireRead, tookTooLong } from '../../query/refusals.ts';
import { isSilence } from './away.ts';
import type { Connection } from './connection.ts';
import type { Pool } from './pool.ts';

const reader = 'gradline_reader';

// SET ROLE would not hold, since a query can undo it with set_config(). Inside a function that runs as its owner, it cannot.
const setUpReader = `
  DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '${reader}') THEN CREATE ROLE ${reader} NOLOGIN; END IF;
    IF current_setting('is_superuser') = 'off' THEN
      BEGIN SET LOCAL ROLE ${reader}; RESET ROLE; EXCEPTION WHEN insufficient_privilege THEN GRANT ${reader} TO CURRENT_USER; END;
    END IF;
  END $$;
  CREATE FUNCTION gradline.read_as_reader(sql text) RETURNS SETOF json
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = gradline_views, pg_temp AS $$
  DECLARE cells json; bytes bigint := 0; total int := 0;
  BEGIN
    EXECUTE 'SELECT row_to_json(q) FROM (SELECT q.* FROM (SELECT) one LEFT JOIN (SELECT * FROM (' || sql || ') q LIMIT 0) q ON true) q' INTO cells;
    RETURN NEXT (SELECT coalesce(json_agg(key), '[]') FROM json_each(cells));
    FOR cells IN EXECUTE 'SELECT row_to_json(q) FROM (' || sql || ') q' LOOP
      bytes := bytes + octet_length(cells::text);
      total := total + 1;
      IF total > ${limits.queryRows} OR bytes > ${limits.queryResultBytes} THEN RETURN NEXT NULL; RETURN; END IF;
      RETURN NEXT (SELECT coalesce(json_agg(json_build_array(json_typeof(value), value #>> '{}')), '[]') FROM json_each(cells));
    END LOOP;
  END $$;
  REVOKE ALL ON FUNCTION gradline.read_as_reader FROM PUBLIC;
  GRANT CREATE ON SCHEMA gradline TO ${reader};
  ALTER FUNCTION gradline.read_as_reader OWNER TO ${reader};
  REVOKE CREATE ON SCHEMA gradline FROM ${reader};
  GRANT USAGE ON SCHEMA gradline_views TO ${reader};
  GRANT SELECT ON ALL TABLES IN SCHEMA gradline_views TO ${reader};
  ALTER DEFAULT PRIVILEGES IN SCHEMA gradline_views GRANT SELECT ON TABLES TO ${reader}`;

/** Makes the role and the function through which users' SQL runs. Without the right to, the ledger works and SQL does not. */
export async function prepareQueries(connection: Connection): Promise<void> {
  if ((await connection.ask("SELECT WHERE to_regproc('gradline.read_as_reader') IS NOT NULL")).rowCount) return;
  await connection.ask('SAVEPOINT reader');
  await connection
    .ask(setUpReader)
    .catch((error: unknown) =>
      errorCode(error) === '42501' ? connection.ask('ROLLBACK TO reader') : Promise.reject(error),
    );
}

const tokens = /'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*|\/\*.*?\*\/|::|\?|[:$@](?:[a-z_]\w*|(?<=\$)\d+)|;/gis;

/** The function takes one text, so parameters go into it as literals. */
function bound(sql: string, params: NonNullable<InputOf<'query'>['params']>): string {
  const named = Object.fromEntries(Object.entries(params).map(([name, value]) => [name.replace(/^[:@$]/, ''), value]));
  let next = 0;
  let isEnded = false;
  const text = sql.replace(tokens, (token, at: number) => {
    if (token === ';') isEnded ||= /[^\s;]/.test(sql.slice(at).replace(/--[^\n]*|\/\*.*?\*\//gs, ''));
    if (!/^[?:$@]/.test(token) || token === '::') return token === ';' ? '' : token;
    const value = own(
      named,
      token === '?' ? String(next++) : /^\$\d/.test(token) ? String(Number(token.slice(1)) - 1) : token.slice(1),
    );
    if (value === undefined) return token;
    return value === null
      ? 'NULL'
      : ` ${pg.escapeLiteral(String(typeof value === 'boolean' ? Number(value) : value))}${typeof value === 'number' ? '::numeric' : ''}`;
  });
  if (isEnded) throw onlyReads();
  return `${text}\n`;
}

function toCell([kind, text]: [string, string | null]): string | number | null {
  if (kind === 'boolean') return Number(text === 'true');
  return kind === 'number' && (Number.isSafeInteger(Number(text)) || !/^-?\d+$/.test(text ?? '')) ? Number(text) : text;
}

function asQueryFault(error: unknown): Problem {
  const cause = error instanceof Problem ? (error.cause ?? error) : error;
  const { message, where } = cause as pg.DatabaseError;
  if (errorCode(cause) === '57014') return tookTooLong();
  // What fails inside the function has a context. Without one, the function itself is missing or closed to this user.
  if (!where && ['42883', '42501'].includes(errorCode(cause)))
    return new Problem(
      'unavailable',
      `SQL needs the role ${reader}, which this database user may not make.`,
      `Run \`CREATE ROLE ${reader}; GRANT ${reader} TO …\`, and restart the server.`,
    );
  if (['42501', '25006'].includes(errorCode(cause)))
    return new Problem('forbidden', `The query was refused: ${message}.`, readHint);
  return error instanceof Problem ? error : new Problem('invalid_value', `The query failed: ${message}.`, readHint);
}

/** Like any reader, it waits for a restore before it looks. */
const beginQuery = `BEGIN READ ONLY; LOCK gradline.ledger_identity IN ACCESS SHARE MODE; SAVEPOINT query;
  SET LOCAL statement_timeout = ${limits.queryMs}`;
/** A session's locks outlast a rollback. Behind a pooler, only the transaction that took one is sure to reach it. */
const endQuery = 'ROLLBACK TO query; SELECT pg_advisory_unlock_all(); ROLLBACK';

/** Runs a user's SQL with no right but to read the views, and leaves nothing of it in the session. */
export async function runQuery(pool: Pool, { sql, params = [] }: InputOf<'query'>): Promise<OutputOf<'query'>> {
  requireRead(sql);
  const query = { text: 'SELECT gradline.read_as_reader($1)', values: [bound(sql, params)], rowMode: 'array' };
  const result = await pool.use((connection) =>
    connection.within(beginQuery, endQuery, () =>
      connection.ask(query).catch((error: unknown) => (isSilence(error) ? Promise.reject(error) : asQueryFault(error))),
    ),
  );
  if (result instanceof Problem) throw result;
  const [names, ...found] = result.rows.map(([cells]) => cells);
  const columns = distinctNames(names);
  const kept = found.filter((cells): cells is [string, string | null][] => cells !== null);
  return {
    columns,
    rows: kept.map((cells) => Object.fromEntries(cells.map((cell, at) => [columns[at], toCell(cell)]))),
    truncated: kept.length < found.length,
  };
}
