import { limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';

export const readHint =
  "Read `records`, `events` or a type's view, which is named after it; in a workspace also `notes`, `note_links`, `note_tags` or `checkboxes`. To change a record, run an operation.";
export const narrowHint = 'Narrow it with WHERE or LIMIT.';

export const onlyReads = (): Problem =>
  new Problem('forbidden', 'Only one SELECT may be run: no write, ATTACH, PRAGMA or VACUUM.', readHint);

export const tookTooLong = (): Problem =>
  new Problem('query_timeout', `The query was stopped at the limit of ${limits.queryMs / 1000} s.`, narrowHint);
