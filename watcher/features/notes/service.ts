import { isAbsolute, posix } from 'node:path';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { knowledgeCalls } from '../../../schemas/api/knowledge-calls.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../../schemas/model/record.ts';
import { quoted } from '../../../schemas/model/text.ts';
import { moveSubject } from '../../git/log.ts';
import { reachLedger } from '../../guard/round.ts';
import { Destinations } from '../../index/destinations.ts';
import { backlinksOf, detailsOf, docAt, Resolver } from '../../index/graph.ts';
import { search } from '../../index/search.ts';
import { folderOf, isMarkdown, isWithin, toWorkspacePath } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed } from '../records/naming.ts';

/** The part of the Workspace service that is about notes. None of it needs a record, or a ledger. */
export class KnowledgeService implements Service<typeof knowledgeCalls> {
  constructor(private readonly workspace: Workspace) {}

  async search(input: InputOf<'search'>): Promise<OutputOf<'search'>> {
    const { engine } = this.workspace;
    const { tree, state, ledger } = engine;
    if (input.status) await reachLedger(state, () => state.mirror.pull(ledger));
    return this.workspace.readIndex(async () =>
      search((await engine.knowledge()).searchable, tree, state.mirror, input),
    );
  }

  links({ path: ref, folder }: InputOf<'links'>): Promise<OutputOf<'links'>> {
    const { tree, place } = this.workspace.engine;
    return this.workspace.readIndex((db) => {
      const path =
        fileNamed(tree, place.root, ref, folder) ??
        new Resolver(db).resolve(ref, posix.join(folder ?? '', '_')).matches[0]?.path;
      const doc = path === undefined ? undefined : docAt(db, path);
      if (!doc)
        throw new Problem(
          'not_found',
          `${quoted(ref)} is not a file of the workspace.`,
          'Give its path or its name; `gradline search TEXT` finds it.',
        );
      const destinations = new Destinations(db, tree);
      const outgoing = (detailsOf(db, doc.id)?.links ?? []).map(([target, anchor, , line]) => ({
        target,
        anchor,
        line,
        path: target === '' ? doc.path : (destinations.resolve(target, doc.path).matches[0]?.path ?? null),
      }));
      return { path: doc.path, outgoing, backlinks: backlinksOf(db, doc.id) };
    });
  }

  async lint(): Promise<OutputOf<'lint'>> {
    const { lint } = await import('./lint.ts');
    return {
      items: await this.workspace.readIndex((db) => lint(db, this.workspace.engine), { isExact: true }),
      next: null,
    };
  }

  /** Like `mv`, both count from the current folder; they count from the root if only that finds the first. */
  private ends({ from, to, folder = '' }: InputOf<'move'>): { from: string; to: string } {
    const { tree, place, scope } = this.workspace.engine;
    const within = (base: string, path: string): string =>
      (isAbsolute(path) ? toWorkspacePath(place.root, path) : posix.join(base, path)).replace(/^\.\/?$|\/$/, '');
    const base = tree.exists(within(folder, from)) ? folder : '';
    const source = within(base, from);
    const named = within(base, to);
    const target =
      to.endsWith('/') || (tree.isFolder(named) && named !== source)
        ? posix.join(named, posix.basename(source))
        : named;
    if (source === '' || !tree.exists(source))
      throw new Problem('not_found', `The workspace has no ${quoted(from)}.`, 'Give a file or folder inside it.');
    for (const path of [source, target]) {
      const isFixed = path === configFileName || isWithin(scope.settings.layers.catalog, path);
      if (!isWorkspacePath(path) || isFixed || tree.excludes(path, tree.isFolder(source))) {
        throw new Problem(
          'forbidden',
          `${quoted(path)} is outside the workspace, ignored, or gradline's own.`,
          'Use your own tools to move that.',
        );
      }
    }
    if (tree.exists(target))
      throw new Problem('already_exists', `${target} exists.`, 'Choose another name; nothing is overwritten.');
    if (isWithin(source, folderOf(target)))
      throw new Problem('invalid_value', `${source} cannot go inside itself.`, 'Choose another folder.');
    if (/[[\]#|^]/.test(posix.basename(target)) && !/[[\]#|^]/.test(posix.basename(source))) {
      throw new Problem(
        'invalid_value',
        `No wikilink can name ${quoted(target)}.`,
        'Leave out the characters [ ] # | and ^.',
      );
    }
    const { bindings } = this.workspace.engine.state;
    for (const [path] of tree.list(source, () => false)) {
      const moved = target + path.slice(source.length);
      if (isMarkdown(path) && !isMarkdown(moved))
        throw new Problem('invalid_value', `${moved} would no longer be a note.`, 'End its name in .md.');
      if (scope.layerOf(path) && !scope.layerOf(moved) && !bindings.idAt(path)) {
        throw new Problem(
          'invalid_value',
          `${moved} is in no layer, so it would drop out of Git and search.`,
          'Add its folder to layers in gradline.yaml first.',
        );
      }
    }
    return { from: source, to: target };
  }

  async move(input: InputOf<'move'>, context: CallContext): Promise<OutputOf<'move'>> {
    const { engine } = this.workspace;
    const { planMove } = await import('./move.ts');
    return this.workspace.change(input, context, async () => {
      const { db } = await engine.knowledge();
      const { from, to } = this.ends(input);
      const { writes, links, skipped } = await planMove(db, engine, from, to);
      const overtaken = await engine.changesets.apply({ moves: [{ from, to }], writes });
      const rewritten = writes.map(({ path }) => path).filter((path) => !overtaken.includes(path));
      return {
        result: { from, to, links, rewritten, skipped: [...skipped, ...overtaken] },
        paths: [from, to, ...rewritten],
        subject: moveSubject(from, to),
      };
    });
  }

  async ingest({ content, ...about }: InputOf<'ingest'>, context: CallContext): Promise<OutputOf<'ingest'>> {
    const { ingest } = await import('./ingest/ingest.ts');
    const bytes = Buffer.from(content, 'base64');
    return this.workspace.change([about, content], context, async () => {
      const { engine } = this.workspace;
      const result = await ingest((await engine.knowledge()).db, engine, { ...about, bytes });
      return { result, paths: [result.path] };
    });
  }

  reindex(): Promise<OutputOf<'reindex'>> {
    const { engine, leavesFilesAlone } = this.workspace;
    return engine.exclusively(async () => {
      const knowledge = await engine.knowledge();
      await knowledge.reset();
      engine.state.files.distrustAll();
      await (leavesFilesAlone ? engine.catchUp() : engine.settle(['']));
      const count = (rows: string): number => knowledge.db.column<number>(`SELECT count(*) FROM ${rows}`)[0] ?? 0;
      return { notes: count('details'), links: count('links') };
    });
  }
}
