import type { Notice } from '../../schemas/model/notice.ts';
import type { Database } from '../system/database.ts';
import type { Report } from '../system/report.ts';

export const noticesSchema = `
  CREATE TABLE notices (source TEXT, subject TEXT, path TEXT, line INTEGER, code TEXT, message TEXT, shown TEXT, PRIMARY KEY (source, subject))`;

/** Who raises a notice, and so who may clear it. */
export type NoticeSource =
  | 'file'
  | 'missing'
  | 'config'
  | 'ledger'
  | 'rewind'
  | 'deletion'
  | 'change'
  | 'git'
  | 'staged'
  | 'ignored'
  | 'catalog'
  | 'index'
  | 'rescue'
  | 'watch'
  | 'backup';

export interface StoredNotice extends Notice {
  /** What it is about: a path, a record's id, or nothing more than its source. */
  subject: string;
  /** Identifies the content in which the notice was last written, so that deleting the line is respected. */
  shown: string | null;
}

/** The standing notices. Each is reported when it appears, changes or goes. */
export class NoticeBoard {
  constructor(
    private readonly db: Database,
    private readonly report: Report,
  ) {}

  get(source: NoticeSource, subject = ''): StoredNotice | undefined {
    return this.db.get<StoredNotice>('SELECT * FROM notices WHERE source = ? AND subject = ?', source, subject);
  }

  from(source: NoticeSource): StoredNotice[] {
    return this.db.all<StoredNotice>('SELECT * FROM notices WHERE source = ?', source);
  }

  /** While most of the workspace is gone, that is the one thing worth saying. */
  all(): Notice[] {
    const notices = this.db.all<Notice>('SELECT path, line, code, message FROM notices ORDER BY path, line, code');
    const overriding = notices.filter(({ code }) => code === 'mass_deletion');
    return overriding.length > 0 ? overriding : notices;
  }

  /** Drops a notice without a word. */
  forget(source: NoticeSource, subject: string): void {
    this.db.run('DELETE FROM notices WHERE source = ? AND subject = ?', source, subject);
  }

  /** Raises, changes or clears a notice, and says whether that is news. */
  set(source: NoticeSource, subject: string, notice: Notice | undefined, shown: string | null = null): boolean {
    const old = this.get(source, subject);
    if (!notice) {
      if (!old) return false;
      this.forget(source, subject);
      this.report({ event: 'cleared', path: old.path, code: old.code, message: `${old.code} no longer stands` });
      return true;
    }
    const { path, line, code, message } = notice;
    const isNews = old?.code !== code || old.message !== message || old.path !== path;
    if (isNews || old.line !== line || old.shown !== shown) {
      this.db.run(
        'INSERT OR REPLACE INTO notices VALUES (?, ?, ?, ?, ?, ?, ?)',
        source,
        subject,
        path,
        line,
        code,
        message,
        shown,
      );
    }
    if (isNews) this.report({ event: 'notice', path, line, code, message });
    return isNews;
  }

  /** Says where a version of a file was kept. It stands until that is deleted. */
  setRescued(
    path: string,
    keptAt: string,
    cause = 'Two programs saved this file at the same moment. The other version',
  ): void {
    const message = `${cause} is in ${keptAt}; delete that when you have what you need.`;
    this.set('rescue', keptAt, { path, line: 1, code: 'rescued_text', message });
  }

  /** The one notice that a source has about the workspace as a whole. */
  setGeneral(source: NoticeSource, notice: Pick<Notice, 'code' | 'message'> | undefined): void {
    this.set(source, '', notice && { path: '.', line: 1, ...notice });
  }
}
