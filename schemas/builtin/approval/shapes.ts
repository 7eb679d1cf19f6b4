import * as z from 'zod';
import { viaSchema } from '../../model/caller.ts';

export const approvalType = 'approval';

/** An approval's fields. `args` is JSON. */
export const approvalFieldsSchema = z.object({
  target: z.string(),
  target_rev: z.int(),
  op: z.string(),
  args: z.string(),
  requester: z.string(),
  via: viaSchema,
});
