import { typesOf } from '../../schemas/builtin/registry.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import type { RecordType } from '../../schemas/rules/record-type.ts';
import { readContent } from '../formats/content.ts';
import { readableDocument } from '../formats/formats.ts';
import { stemOf } from '../tree/paths.ts';
import { titleFor } from './plan/identify.ts';
import { archiving, isArchivedAt, isPutAwayAt } from './plan/put-away.ts';
import type { Round } from './round.ts';

interface Names {
  title?: string;
  key?: unknown;
}

/** The unstamped files that are put away. One of them may be a record's, since Backlog.md drops the stamp when it edits. */
export class Shelves {
  private readonly byType = new Map<RecordType, string[]>();
  private readonly names = new Map<string, Names>();

  constructor(private readonly round: Round) {}

  private pathsFor(type: RecordType): string[] {
    const { state, view } = this.round;
    const paths =
      this.byType.get(type) ??
      state.files
        .all()
        .flatMap(({ path, stamp, goneAt }) => (!stamp && goneAt === null && isPutAwayAt(path, type, view) ? path : []));
    this.byType.set(type, paths);
    return paths;
  }

  private namesAt(path: string, { definition }: RecordType): Names {
    const known = this.names.get(path);
    if (known) return known;
    const reading = readableDocument(path, readContent(this.round.parts.tree, path))?.reading;
    const names = reading ? { title: titleFor(path, reading), key: reading.cell(definition.key ?? '')?.raw } : {};
    this.names.set(path, names);
    return names;
  }

  private async holds(
    type: RecordType,
    { title, key, created_at }: LedgerRecord,
    formerPath: string,
  ): Promise<boolean> {
    const { state, parts, view } = this.round;
    const paths = this.pathsFor(type);
    if (paths.some((path) => stemOf(path) === stemOf(formerPath) && isArchivedAt(path, type, view))) return true;
    const isTitled = (path: string): boolean => this.namesAt(path, type).title === title;
    const namesakes = paths.filter((path) => isTitled(path) || (key !== null && this.namesAt(path, type).key === key));
    if (namesakes.length === 0) return false;
    const tracked = await parts.witness.tracked([formerPath, ...namesakes]);
    // A key alone does not tell: Backlog.md gives that of an archived task to the next one.
    if (state.files.row(formerPath) && namesakes.some((path) => !tracked.has(path) && isTitled(path))) return true;
    // One that Git has may be older: another task, or the draft that this one was before a checkout.
    const committed = tracked.has(formerPath) ? [] : namesakes.filter((path) => tracked.has(path));
    return committed.length > 0 && (await parts.witness.successorsOf(formerPath, created_at, committed)).length > 0;
  }

  /** Archives a record whose file has gone from its path to one of these, and says whether it did. */
  async archive(record: LedgerRecord, formerPath: string): Promise<boolean> {
    const { round } = this;
    const [type, command] = [typesOf(round.view.scope.rules).get(record.type), archiving(record)];
    if (!type || !command || !(await this.holds(type, record, formerPath))) return false;
    round.tell([{ command }]);
    await round.send();
    await round.withLedger((ledger) => round.state.mirror.pull(ledger));
    return true;
  }
}
