import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Command, commandSchema } from '../../schemas/api/command.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { readTextIfExists, writeDurably } from '../system/durable.ts';
import { slicer } from '../system/slices.ts';
import type { DiskTree } from '../tree/disk.ts';

const changesetSchema = z.object({
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  /** After the moves. Bytes are in base64, and null is no file. */
  writes: z.array(z.object({ path: z.string(), before: z.string().nullable(), after: z.string().nullable() })),
  /** The ledger decides first. After a crash `question` is asked, and its record's `applied` is `token` if it said yes. */
  verdict: z.object({ question: commandSchema, token: z.string() }).optional(),
  /** Makes it binding: every write is made, whatever was saved meanwhile, and all go into one commit. */
  commit: z.object({ subject: z.string(), paths: z.array(z.string()) }).optional(),
});

/** Work on several files that belongs together. */
export type Changeset = z.infer<typeof changesetSchema>;

export interface ChangesetParts {
  tree: DiskTree;
  stateDir: string;
  /** The `applied` field of the record that a command gives. Throws while the ledger is away. */
  ask(question: Command): Promise<unknown>;
  /** Keeps a save that a binding write has to replace. */
  rescue(path: string, bytes: Buffer): void;
}

const bytesOf = (base64: string | null): Buffer | undefined =>
  base64 === null ? undefined : Buffer.from(base64, 'base64');
const isSame = (a: Buffer | undefined, b: Buffer | undefined): boolean => (a && b ? a.equals(b) : a === b);

/** Applies changesets through a journal, so that one which a crash interrupts is finished. Needs the work tree's lock. */
export class Changesets {
  private readonly journal: string;

  constructor(private readonly parts: ChangesetParts) {
    this.journal = join(parts.stateDir, 'changeset.json');
  }

  private read(): Changeset | undefined {
    const text = readTextIfExists(this.journal);
    return text === undefined ? undefined : changesetSchema.parse(JSON.parse(text));
  }

  private note(changeset: Changeset): void {
    writeDurably(this.journal, JSON.stringify(changeset));
  }

  /**
   * `decide` commits the ledger's part. Returns the files that were left as they are: somebody saved them meanwhile, or
   * they are read-only.
   */
  async apply(changeset: Changeset, decide?: () => Promise<unknown>): Promise<string[]> {
    if (this.read())
      throw new Problem(
        'unavailable',
        'An earlier change to several files is not finished.',
        '`gradline sync` finishes it, or says why it cannot.',
      );
    this.note(changeset);
    try {
      await decide?.();
      if (!changeset.commit) for (const { from, to } of changeset.moves) this.parts.tree.move(from, to);
    } catch (error) {
      // With no answer from the ledger the journal stays, and recovery finds out.
      if (!decide || (error instanceof Problem && error.isRefusal)) this.close();
      throw error;
    }
    return this.finish(changeset);
  }

  /** Says whether any file was dealt with. */
  async recover(): Promise<boolean> {
    const changeset = this.read();
    if (!changeset || (!changeset.verdict && changeset.moves.length + changeset.writes.length === 0)) return false;
    if (changeset.verdict) {
      const answer = await this.parts.ask(changeset.verdict.question).catch(asProblem);
      if (answer instanceof Problem && !answer.isRefusal) return false;
      if (answer !== changeset.verdict.token) {
        this.close();
        return false;
      }
    }
    await this.finish(changeset);
    return true;
  }

  /** The commit that a changeset whose files are written still lacks. */
  get owed(): Changeset['commit'] {
    const changeset = this.read();
    return changeset?.verdict || changeset?.writes.length || changeset?.moves.length ? undefined : changeset?.commit;
  }

  close(): void {
    rmSync(this.journal, { force: true });
  }

  private async finish(changeset: Changeset): Promise<string[]> {
    const { tree } = this.parts;
    const { moves, writes, verdict, commit } = changeset;
    if (verdict) this.note({ ...changeset, verdict: undefined });
    for (const { from, to } of moves) if (tree.exists(from) && !tree.exists(to)) tree.move(from, to);
    const left: string[] = [];
    const pause = slicer();
    for (const { path, before, after } of writes) {
      if (!(await this.write(path, bytesOf(before), bytesOf(after), commit !== undefined))) left.push(path);
      await pause();
    }
    if (commit) this.note({ moves: [], writes: [], commit });
    else this.close();
    return left;
  }

  private async write(
    path: string,
    before: Buffer | undefined,
    after: Buffer | undefined,
    isBinding: boolean,
  ): Promise<boolean> {
    const { tree, rescue } = this.parts;
    for (let tries = 0; tries < 10; tries++) {
      const stat = tree.stat(path);
      const present = stat && tree.read(path);
      if (isSame(present, after)) return true;
      const isOvertaken = !isSame(present, before);
      if (!isBinding && (isOvertaken || stat?.isReadOnly)) return false;
      const merged =
        isOvertaken && before && present && after
          ? (await import('../formats/three-way.ts')).mergeVersions(before, present, after)
          : undefined;
      if (isOvertaken && present && !merged) rescue(path, present);
      const next = merged ?? after;
      if (next ? tree.replace(path, present, next) : present && tree.remove(path, present)) return true;
    }
    throw new Problem(
      'unwritable',
      `${path} cannot be written: something else is in its place, or keeps changing it.`,
      'Move that away, then run `gradline sync`.',
    );
  }
}
