import { approvalRequest } from '../../../schemas/builtin/approval/request.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { say } from '../../../schemas/model/remedy.ts';
import { actionFor } from '../../../schemas/rules/ways.ts';
import { type NeedsApproval, runProcedure } from './operate.ts';
import type { Session } from './session.ts';

/** Files the request for an operation that the lane gate held back, and returns the answer to its caller. */
export async function requestApproval(session: Session, caller: Caller, held: NeedsApproval): Promise<Problem> {
  const { id, type } = (await runProcedure({ session, caller }, approvalRequest, held)).record;
  const hint = say`Go on with other work; it runs when a person gives ${actionFor(typeNamed({ types: {} }, type), id, 'approve')}.`;
  const subject = { record: held.record.id, approval: id };
  return new Problem('needs_approval', `${held.message} The request is ${id}.`, hint, subject);
}
