import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import { errorCode } from '../../../../schemas/model/failures.ts';
import { asAway, isSilence, Silence } from './away.ts';
import { Connection, silenceMs } from './connection.ts';
import { securityOf } from './security.ts';

/** How long a call waits to hear that a silent database is back. */
const graceMs = 500;

const getTypeParser = (id: number): unknown => (id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id));

/** One error for all the ways that were tried. */
function failureOf(failures: ReadonlyMap<pg.Pool, Error>): Error {
  const causeOf = (error: Error): string => error.message || errorCode(error);
  const errors = [...failures.values()];
  const causes = new Set(errors.map(causeOf));
  const each = [...failures].map(([way, error]) => `${way.options.ssl ? 'with' : 'without'} TLS: ${causeOf(error)}`);
  return Object.assign(new Error((causes.size > 1 ? each : [...causes]).join('; ')), {
    code: errors.map(errorCode).join(' '),
  });
}

/** Connections to one database, each made in the first way that `sslmode` allows and the server takes. */
export class Pool {
  private readonly ways: pg.Pool[];
  private current: pg.Pool | undefined;
  /** Set while the database is silent, so that each call does not wait to find that out again. */
  private silence: unknown;
  private probe: Promise<unknown> | undefined;

  /** `onPlainText` is called when a connection has no TLS, unless the URL rules that out. */
  constructor(
    url: string,
    max: number,
    private readonly onPlainText: () => void,
  ) {
    const { ways, ...security } = securityOf(url);
    this.ways = ways.map((ssl) =>
      new pg.Pool({
        ...security,
        ssl,
        max,
        Client: Connection,
        onConnect: (client) => (client as Connection).findSession(),
        enableChannelBinding: ssl !== false && security.channelBinding !== 'disable',
        application_name: 'gradline',
        connectionTimeoutMillis: silenceMs,
        keepAlive: true,
        allowExitOnIdle: true,
        types: { getTypeParser } as pg.CustomTypesConfig,
      }).on('error', () => undefined),
    );
  }

  /** The way in use is kept while it has connections. After that the preferred one gets its chance again. */
  private async connect(): Promise<Connection & pg.PoolClient> {
    const failures = new Map<pg.Pool, Error>();
    for (const way of new Set(this.current?.totalCount ? [this.current, ...this.ways] : this.ways)) {
      const start = performance.now();
      try {
        const connection = await way.connect();
        this.current = way;
        if (!way.options.ssl && this.ways.length > 1) this.onPlainText();
        return connection as Connection & pg.PoolClient;
      } catch (error) {
        const seconds = Math.round((performance.now() - start) / 1000);
        if (seconds * 1000 >= silenceMs) throw asAway(new Silence(`it has given no connection for ${seconds} s`));
        failures.set(way, error as Error);
      }
    }
    throw asAway(failureOf(failures));
  }

  private async lend<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    let connection: (Connection & pg.PoolClient) | undefined;
    try {
      connection = await this.connect();
      const value = await work(connection);
      connection.release();
      return value;
    } catch (error) {
      if (isSilence(error)) this.silence = error;
      // After a fail-over the old primary may still answer, as a standby, so a connection that was away is not kept.
      connection?.release(errorCode(error) === 'unavailable');
      throw error;
    }
  }

  /** Lends `work` a connection. */
  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.silence) {
      const settle = (outcome: unknown): void => {
        this.probe = undefined;
        if (!isSilence(outcome)) this.silence = undefined;
      };
      this.probe ??= this.lend((connection) => connection.ask('SELECT')).then(settle, settle);
      await Promise.race([this.probe, delay(graceMs)]);
      if (this.silence) throw this.silence;
    }
    return this.lend(work);
  }

  async close(): Promise<void> {
    await Promise.all(this.ways.map((way) => way.end()));
  }
}
