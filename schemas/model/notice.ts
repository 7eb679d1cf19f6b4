import * as z from 'zod';

const noticeCodeSchema = z.enum([
  'invalid_value',
  'direct_edit',
  'unreadable',
  'duplicate_id',
  'unknown_record',
  'unknown_revision',
  'missing_file',
  'stale_file',
  'refused_request',
  'too_large',
  'unwritable',
  'rescued_text',
  'invalid_config',
  'rules_pending',
  'no_ledger',
  'ledger_away',
  'ledger_rewound',
  'mass_deletion',
  'catalog_blocked',
  'git_busy',
  'git_failed',
  'not_committed',
  'watch_failed',
  'backup_failed',
]);

/** A standing, explained problem with one file. The path `.` is the workspace as a whole. */
export const noticeSchema = z
  .object({ path: z.string(), line: z.int(), code: noticeCodeSchema, message: z.string() })
  .meta({ id: 'Notice' });
export type Notice = z.infer<typeof noticeSchema>;

/** What is wrong with a file, wherever that is. */
export type Fault = Omit<Notice, 'path'>;
