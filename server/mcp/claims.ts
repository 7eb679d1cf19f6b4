import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { typeInId } from '../../schemas/model/record.ts';
import { attend, attendanceOf, sharedToken } from '../runtime/holders.ts';
import { type Calling, type Held, keepAlive } from '../runtime/leases.ts';

interface Kept {
  token: string;
  fence: number;
  stop(isOver: boolean): Promise<void>;
}

/** The claims of one MCP session. Their tokens stay here, so the model never has to carry one. */
export class HeldClaims {
  private readonly held = new Map<string, Kept>();
  /** The one that this server's agent was started for is its wrapper's to keep alive, until it has ended. */
  private hasEndedShared = false;

  constructor(
    private readonly calling: Calling,
    private readonly stateDir: () => string,
  ) {}

  /** Also of a claim that has been lost, so that a late write is refused as such. */
  tokenFor(id: string): string | undefined {
    return this.held.get(id)?.token ?? (this.hasEndedShared ? undefined : sharedToken(id));
  }

  /** Whose a claim under this server's name is: its own, a living namesake's, or one that it may resume. */
  async standingOf(record: Held): Promise<'own' | 'others' | 'left' | 'unknown'> {
    const kept = this.held.get(record.id);
    if (kept ? kept.fence === record.claim?.fence : this.tokenFor(record.id)) return 'own';
    return ({ present: 'others', gone: 'left', unknown: 'unknown' } as const)[
      await attendanceOf(this.stateDir(), record)
    ];
  }

  async close(): Promise<void> {
    for (const [id, { token, stop }] of this.held) {
      const op = builtinTypes.get(typeInId(id) ?? '')?.onAbandon;
      await stop(op !== undefined);
      if (op) await this.calling((client) => client.operate({ id, op, token })).catch(asProblem);
    }
  }

  /** Takes in a record as an operation left it, and returns it without its token. */
  async follow<Changed extends Held>(record: Changed): Promise<Changed> {
    const { id, claim } = record;
    if (!claim || claim.token) {
      await this.held.get(id)?.stop(true);
      this.held.delete(id);
      this.hasEndedShared ||= sharedToken(id) !== undefined;
    }
    if (claim?.token) {
      const [stopBeating, leave] = [
        keepAlive(this.calling, record, () => undefined),
        await attend(this.stateDir(), record),
      ];
      this.held.set(id, {
        token: claim.token,
        fence: claim.fence,
        stop: (isOver) => stopBeating().then(() => leave(isOver)),
      });
    }
    return { ...record, claim: claim && { ...claim, token: undefined } };
  }
}
