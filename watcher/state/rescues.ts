import { faultOf } from '../../schemas/model/notice.ts';
import type { Database } from '../system/database.ts';
import type { NoticeBoard } from './notices.ts';

export const rescuesSchema = 'CREATE TABLE IF NOT EXISTS rescues (keptAt TEXT PRIMARY KEY, path TEXT, cause TEXT)';

export interface Rescue {
  path: string;
  keptAt: string;
  /** The start of a sentence that ends with where it is. */
  cause?: string;
}

function tell(notices: NoticeBoard, { path, keptAt, cause }: Rescue): void {
  const what = cause ?? 'Two programs saved this file at the same moment. The other version';
  const message = `${what} is in ${keptAt}; delete that when you have what you need.`;
  notices.set('rescue', keptAt, faultOf('rescued_text', message), { path });
}

/** The versions of files that were kept aside. Each has a notice until it is deleted, also after the caches were lost. */
export class Rescues {
  constructor(private readonly db: Database) {}

  add(notices: NoticeBoard, rescue: Rescue): void {
    this.db.run('INSERT OR REPLACE INTO rescues VALUES (?, ?, ?)', rescue.keptAt, rescue.path, rescue.cause);
    tell(notices, rescue);
  }

  review(notices: NoticeBoard, stillKeeps: (keptAt: string) => boolean): void {
    for (const rescue of this.db.all<Rescue>('SELECT * FROM rescues'))
      if (stillKeeps(rescue.keptAt)) tell(notices, rescue);
      else this.db.run('DELETE FROM rescues WHERE keptAt = ?', rescue.keptAt);
    for (const { subject } of notices.from('rescue'))
      if (!stillKeeps(subject)) notices.set('rescue', subject, undefined);
  }
}
