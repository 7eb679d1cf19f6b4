import { type Fault, type Notice, sameFault } from '../../schemas/model/notice.ts';
import type { Database } from '../system/database.ts';
import type { Report } from '../system/report.ts';

export const noticesSchema = `
  CREATE TABLE notices (source TEXT, subject TEXT, notice TEXT, shown TEXT, PRIMARY KEY (source, subject))`;

/** Who raises a notice, and so who may clear it. */
export type NoticeSource =
  | 'file'
  | 'missing'
  | 'trailer'
  | 'history'
  | 'config'
  | 'ledger'
  | 'rewind'
  | 'aside'
  | 'deletion'
  | 'lapse'
  | 'change'
  | 'git'
  | 'branch'
  | 'staged'
  | 'ignored'
  | 'twin'
  | 'left out'
  | 'parked'
  | 'catalog'
  | 'index'
  | 'rescue'
  | 'watch'
  | 'backup';

/**
 * What a file's notice rests on, besides the file and its own record: nothing, any `others`, or only what some names
 * in it stand for.
 */
export type Basis = 'nothing' | 'others' | { names: string[]; meaning: string };

export interface StoredNotice extends Fault {
  path: string;
  /** What it is about: a path, a record's id, or nothing more than its source. */
  subject: string;
  /** Identifies the content in which the notice was last written, so that deleting the line is respected; or says that `sync` has listed it. */
  shown: string | null;
}

type Row = Pick<StoredNotice, 'subject' | 'shown'> & { notice: string };
function stored({ notice, subject, shown }: Row): StoredNotice {
  const { basis: _, ...fault } = JSON.parse(notice);
  return { ...fault, subject, shown };
}

/** The standing notices. Each is reported when it appears, changes or goes. */
export class NoticeBoard {
  constructor(
    private readonly db: Database,
    private readonly report: Report,
  ) {}

  get(source: NoticeSource, subject = ''): StoredNotice | undefined {
    return this.db.all<Row>('SELECT * FROM notices WHERE source = ? AND subject = ?', source, subject).map(stored)[0];
  }

  from(source: NoticeSource): StoredNotice[] {
    return this.db.all<Row>('SELECT * FROM notices WHERE source = ?', source).map(stored);
  }

  /** The files whose notice may go although neither they nor their own record have changed. */
  restingOnOthers(): [path: string, basis: Basis][] {
    const sql = `SELECT subject, coalesce(notice -> 'basis', '"others"') FROM notices
      WHERE source = 'file' AND notice ->> 'basis' IS NOT 'nothing'`;
    return this.db.rows<[string, string]>(sql).map(([path, basis]) => [path, JSON.parse(basis)]);
  }

  /** While most of the workspace is gone, that is the one thing worth saying. */
  all(): Notice[] {
    const notices = this.db
      .column<string>(
        "SELECT json_remove(notice, '$.basis') FROM notices ORDER BY notice ->> 'path', notice ->> 'line', notice ->> 'code'",
      )
      .map((json): Notice => JSON.parse(json));
    const overriding = notices.filter(({ code }) => code === 'mass_deletion');
    return overriding.length > 0 ? overriding : notices;
  }

  /** Drops a notice without a word. */
  forget(source: NoticeSource, subject: string): void {
    this.db.run('DELETE FROM notices WHERE source = ? AND subject = ?', source, subject);
  }

  /** Raises, changes or clears a notice. Its path is its subject, unless another is given. */
  set(
    source: NoticeSource,
    subject: string,
    fault: Fault | undefined,
    at: { path?: string; shown?: string; basis?: Basis } = {},
  ): void {
    const old = this.get(source, subject);
    if (!fault) {
      if (!old) return;
      this.forget(source, subject);
      this.report({ event: 'cleared', path: old.path, code: old.code, message: `${old.code} no longer stands` });
      return;
    }
    const { path = subject, shown = null, basis } = at;
    const notice = { path, ...fault };
    this.db.run(
      `INSERT INTO notices VALUES (@source, @subject, @notice, @shown) ON CONFLICT DO UPDATE
       SET notice = @notice, shown = @shown WHERE notice != @notice OR shown IS NOT @shown`,
      { source, subject, notice: JSON.stringify({ ...notice, basis }), shown },
    );
    if (!sameFault(notice, old) || old?.path !== path) this.report({ event: 'notice', ...notice });
  }

  /** The one notice that a source has about the workspace as a whole. */
  setGeneral(source: NoticeSource, fault: Fault | undefined): void {
    this.set(source, '', fault, { path: '.' });
  }
}
