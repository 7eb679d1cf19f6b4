import { typesOf } from '../../schemas/builtin/registry.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import type { RecordType } from '../../schemas/rules/record-type.ts';
import { readContent } from '../formats/content.ts';
import { readableDocument } from '../formats/formats.ts';
import { stemOf } from '../tree/paths.ts';
import { titleFor } from './plan/identify.ts';
import { archiving, isArchivedAt, isPutAwayAt } from './plan/put-away.ts';
import type { Round } from './round.ts';

/** The unstamped files that are put away. One of them may be a record's, since Backlog.md drops the stamp when it edits. */
export class Shelves {
  private readonly byType = new Map<RecordType, string[]>();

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

  private async holds(type: RecordType, { title }: LedgerRecord, formerPath: string): Promise<boolean> {
    const { state, parts, view } = this.round;
    const paths = this.pathsFor(type);
    if (paths.some((path) => stemOf(path) === stemOf(formerPath) && isArchivedAt(path, type, view))) return true;
    const namesakes = (state.files.row(formerPath) ? paths : []).filter((path) => {
      const reading = readableDocument(path, readContent(parts.tree, path))?.reading;
      return reading !== undefined && titleFor(path, reading) === title;
    });
    // One that Git has may be older: another task, or the draft that this one was before a checkout.
    return namesakes.length > 0 && (await parts.witness.tracked(namesakes)).size < namesakes.length;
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
