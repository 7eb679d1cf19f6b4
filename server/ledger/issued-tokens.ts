import { hash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import type { CallContext, InputOf, OutputOf } from '../../schemas/api/calls.ts';
import { tokenSchema } from '../../schemas/api/team-calls.ts';
import type { Caller, Grant } from '../../schemas/model/caller.ts';
import { toMs } from '../../schemas/model/duration.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { foldCase, quoted } from '../../schemas/model/text.ts';
import { ledgerItself, Session } from './commands/session.ts';
import type { WriterParts } from './group-commit.ts';
import type { Snapshot, Transaction } from './store/store.ts';
import { tokenPrefix } from './tokens.ts';

const keptSchema = z.array(tokenSchema.extend({ hash: z.string() }));
type Kept = z.infer<typeof keptSchema>;

const shelfName = 'tokens';

/** A token is random and long, so a plain hash cannot be reversed. */
const hashOf = (token: string): string => hash('sha256', token);

/** Named tokens. They are sealed beside the ledger, so that no query reads a hash and no restore revives one. */
export class IssuedTokens {
  private nextRead: Promise<Kept> | undefined;

  constructor(private readonly parts: WriterParts) {}

  private async read(snapshot: Snapshot): Promise<Kept> {
    return keptSchema.parse(JSON.parse((await snapshot.sealed(shelfName)) ?? '[]'));
  }

  private async write(tx: Transaction, kept: Kept, caller: Caller, reason: string): Promise<void> {
    const session = await Session.begin(tx, this.parts.now());
    if (session.head.workspace !== '') await session.append(caller, { op: ledgerOps.token, reason });
    await tx.putSealed(shelfName, JSON.stringify(kept));
  }

  /** Callers of one turn share a read. It begins after all of them have asked, so none misses a revocation. */
  private readSoon(): Promise<Kept> {
    this.nextRead ??= new Promise(setImmediate).then(() => {
      this.nextRead = undefined;
      return this.parts.store.read((snapshot) => this.read(snapshot));
    });
    return this.nextRead;
  }

  async grantOf(token: string): Promise<Grant | undefined> {
    const given = hashOf(token);
    const found = (await this.readSoon()).find((kept) => kept.hash === given);
    return found && (found.expires_at ?? '9') > this.parts.now().toISOString() ? found : undefined;
  }

  async list(): Promise<OutputOf<'listTokens'>> {
    return {
      items: tokenSchema.array().parse(await this.parts.store.read((snapshot) => this.read(snapshot))),
      next: null,
    };
  }

  create(
    { name, role, expires }: InputOf<'createToken'>,
    { caller, idempotencyKey }: CallContext,
  ): Promise<OutputOf<'createToken'>> {
    const { store, secret, now } = this.parts;
    // Derived from the key, so that a retry gets the same token although none is stored.
    const token =
      tokenPrefix +
      (idempotencyKey === undefined
        ? randomBytes(16).toString('hex')
        : secret.sign(JSON.stringify(['token', caller.actor, idempotencyKey, name, role])));
    return store.transaction(async (tx) => {
      const kept = await this.read(tx);
      const namesake = kept.find((one) => foldCase(one.name) === foldCase(name));
      if (namesake?.hash === hashOf(token)) return { ...tokenSchema.parse(namesake), token };
      if (namesake || name === ledgerItself.actor)
        throw new Problem(
          'already_exists',
          `The name ${quoted(name)} is taken.`,
          say`Choose another, or run ${asMaintainer(command('token', 'revoke', name))} first.`,
        );
      const expires_at = expires ? new Date(now().getTime() + toMs(expires)).toISOString() : null;
      const made = { name, role, created_at: now().toISOString(), created_by: caller.actor, expires_at };
      await this.write(
        tx,
        [...kept, { ...made, hash: hashOf(token) }],
        caller,
        `Issued ${name}, a ${role}${expires_at ? ` until ${expires_at}` : ''}.`,
      );
      return { ...made, token };
    });
  }

  revoke({ name }: InputOf<'revokeToken'>, { caller }: CallContext): Promise<OutputOf<'revokeToken'>> {
    return this.parts.store.transaction(async (tx) => {
      const kept = await this.read(tx);
      const found = kept.find((one) => foldCase(one.name) === foldCase(name));
      if (!found)
        throw new Problem('not_found', `No token is named ${quoted(name)}.`, asMaintainer(command('token', 'list')));
      await this.write(
        tx,
        kept.filter((one) => one !== found),
        caller,
        `Revoked ${found.name}.`,
      );
      return tokenSchema.parse(found);
    });
  }
}
