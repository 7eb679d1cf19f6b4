import * as z from 'zod';
import { viaSchema } from '../../model/caller.ts';
import { builtinType, type Field } from '../../model/type.ts';

export const approvalType = 'approval';

const fixed = (type: 'string' | 'integer'): Field => ({ type, fixed: true });

/**
 * A worker's request to run one exact operation at one revision. While it is pending its requester holds it on a lease,
 * so it expires the way that any claim does.
 */
export const approvalDefinition = builtinType({
  states: ['pending', 'approved', 'denied', 'expired'],
  on_expire: 'expire',
  fields: {
    target: fixed('string'),
    target_rev: fixed('integer'),
    op: fixed('string'),
    args: fixed('string'),
    requester: fixed('string'),
    via: fixed('string'),
  },
  operations: {
    approve: { from: ['pending'], to: 'approved', role: 'maintainer' },
    deny: { from: ['pending'], to: 'denied', role: 'maintainer' },
    expire: { from: ['pending'], to: 'expired', role: 'maintainer', claim: 'end' },
  },
});

/** An approval's fields. `args` is JSON. */
export const approvalFieldsSchema = z.object({
  target: z.string(),
  target_rev: z.int(),
  op: z.string(),
  args: z.string(),
  requester: z.string(),
  via: viaSchema,
});
