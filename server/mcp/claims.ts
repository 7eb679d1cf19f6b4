import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { typeInId } from '../../schemas/model/record.ts';
import { type Calling, type Held, keepAlive } from '../runtime/leases.ts';

/** The claims of one MCP session. Their tokens stay here, so the model never has to carry one. */
export class HeldClaims {
  private readonly held = new Map<string, { token: string; stop: () => Promise<void> }>();

  constructor(private readonly calling: Calling) {}

  /** Also of a claim that has been lost, so that a late write is refused as such. */
  tokenFor(id: string): string | undefined {
    return this.held.get(id)?.token;
  }

  async close(): Promise<void> {
    for (const [id, { token, stop }] of this.held) {
      await stop();
      const op = builtinTypes.get(typeInId(id) ?? '')?.onAbandon;
      if (op) await this.calling((client) => client.operate({ id, op, token })).catch(asProblem);
    }
  }

  /** Takes in a record as an operation left it, and returns it without its token. */
  async follow<Changed extends Held>(record: Changed): Promise<Changed> {
    const { id, claim } = record;
    if (!claim || claim.token) {
      await this.held.get(id)?.stop();
      this.held.delete(id);
    }
    if (claim?.token) this.held.set(id, { token: claim.token, stop: keepAlive(this.calling, record, () => undefined) });
    return { ...record, claim: claim && { ...claim, token: undefined } };
  }
}
