import type { Socket } from 'node:net';
import pg from 'pg';
import { asAway, Silence } from './away.ts';

/** How long the database may say nothing. A clone waits 10 s for a read, and should hear the cause before that. */
export const silenceMs = 8000;

export interface ConnectionConfig extends pg.ClientConfig {
  channelBinding?: string;
}

const ignore = (): void => undefined;

/** A connection on which nothing waits without end, and which knows whether a pooler is in between. */
export class Connection extends pg.Client {
  /** Whether what outlasts a transaction, such as a prepared statement or LISTEN, stays with this connection. */
  hasOwnSession = false;
  private begunAt: number | undefined;
  private isBound = false;
  declare private readonly processID: number;

  constructor(private readonly config: ConnectionConfig = {}) {
    super(config);
    // A connection that breaks also fails the query on it, which is where that is dealt with.
    this.on('error', ignore);
    if (config.channelBinding === 'require') this.requireBinding();
  }

  private get socket(): Socket {
    return this.connection.stream as Socket;
  }

  /** node-postgres only prefers it. A server that does not offer it must not get the password. */
  private requireBinding(): void {
    const refuse = (): unknown => this.socket.destroy(new Error('channel binding is required, and was not offered'));
    this.connection
      .on('authenticationCleartextPassword', refuse)
      .on('authenticationMD5Password', refuse)
      .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
        if (!this.config.ssl || !mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
      })
      .on('authenticationSASLFinal', () => {
        this.isBound = true;
      })
      .on('authenticationOk', () => this.isBound || refuse());
  }

  /** A pooler greets each client with a process number that it has made up. */
  async findSession(): Promise<void> {
    const { rows } = await this.ask('SELECT pg_backend_pid() AS pid');
    this.hasOwnSession = rows[0]?.pid === this.processID;
  }

  /** Runs SQL. A long transaction has left more to do, above all for its COMMIT, so it gets more time. */
  async ask(query: string | pg.QueryConfig | pg.QueryArrayConfig): Promise<pg.QueryResult> {
    const { socket } = this;
    const busyMs = this.begunAt === undefined ? 0 : performance.now() - this.begunAt;
    const limitMs = silenceMs + Math.floor(busyMs / 1000) * 1000;
    let isAnswered = false;
    // If it was this process that stood still, the answer is waiting to be read.
    const giveUp = (): void => {
      const { bytesRead } = socket;
      setImmediate(() => {
        if (!isAnswered && socket.bytesRead === bytesRead)
          socket.destroy(new Silence(`it has not answered for ${limitMs / 1000} s`));
      });
    };
    socket.setTimeout(limitMs).on('timeout', giveUp);
    try {
      return await this.query(query);
    } catch (error) {
      throw asAway(error);
    } finally {
      isAnswered = true;
      socket.setTimeout(0).off('timeout', giveUp);
    }
  }

  /** Runs `work` between the statements that begin and end a transaction. */
  async within<T>(begin: string, end: string, work: () => Promise<T>): Promise<T> {
    try {
      await this.ask(begin);
      this.begunAt = performance.now();
      const value = await work();
      await this.ask(end);
      return value;
    } catch (error) {
      await this.ask('ROLLBACK').catch(() => this.end());
      throw error;
    } finally {
      this.begunAt = undefined;
    }
  }

  /** Ends it without waiting for the other side's farewell, which a frozen server never sends. */
  override end(callback: (error: Error) => void = ignore): Promise<void> {
    super.end(callback);
    this.socket.destroySoon();
    return Promise.resolve();
  }
}
