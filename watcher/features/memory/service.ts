import { setTimeout as delay } from 'node:timers/promises';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { memoryCalls } from '../../../schemas/api/memory-calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { readContent, readText } from '../../formats/content.ts';
import { conflictFault } from '../../formats/frontmatter.ts';
import { replayed } from '../../state/replies.ts';
import { type Decoded, decode } from '../../system/encoding.ts';
import type { Workspace } from '../../workspace.ts';
import { draftMemory, sizeOf } from './batch.ts';
import { entriesOf } from './entries.ts';
import { Transcripts } from './transcripts.ts';

const path = 'memory/MEMORY.md';
const emptyMemory = Buffer.from('# Memory\n');
const maxTries = 20;

/** The part of the Workspace service from which an agent recovers what it knew. */
export class MemoryService implements Service<typeof memoryCalls> {
  constructor(private readonly workspace: Workspace) {}

  private read(name: string): Buffer | undefined {
    const content = readContent(this.workspace.engine.tree, name);
    return Buffer.isBuffer(content) ? content : undefined;
  }

  private decoded(bytes: Buffer | undefined): Decoded {
    if (!bytes && this.workspace.engine.tree.exists(path))
      throw new Problem('unreadable', `${path} is not a file that can be read.`, 'Replace it with an ordinary file.');
    const decoded = decode(bytes ?? emptyMemory);
    const fault = 'text' in decoded ? conflictFault(decoded.text) : decoded;
    if (fault || !('text' in decoded))
      throw new Problem('unreadable', `${path}, line ${fault?.line}: ${fault?.message}`, 'Then send the batch again.');
    return decoded;
  }

  /** An editor may lose what is being typed if its file is written between two saves. */
  private async awaitQuiet(): Promise<void> {
    const { tree, state, config } = this.workspace.engine;
    const { settleMs } = config.current();
    for (let tries = 0; tries < 3; tries++) {
      const stat = tree.stat(path);
      const waitMs = stat && stat.signature !== state.fact('remembered') ? stat.changedMs + settleMs - Date.now() : 0;
      if (waitMs <= 0) return;
      await delay(Math.min(waitMs, settleMs));
    }
  }

  private write({ ops, dry_run }: InputOf<'applyMemory'>): OutputOf<'applyMemory'> {
    const { tree, state, config } = this.workspace.engine;
    const policy = config.current().settings.memory;
    const agents = readText(tree, 'AGENTS.md') ?? '';
    for (let tries = 0; tries < maxTries; tries++) {
      const bytes = this.read(path);
      const { text, encode } = this.decoded(bytes);
      const next = draftMemory(text, ops, agents, policy);
      if (!dry_run && !tree.replace(path, bytes, encode(next))) continue;
      if (!dry_run) state.setFact('remembered', tree.stat(path)?.signature ?? '');
      const count = (kind: string): number => ops.filter(({ op }) => op === kind).length;
      return {
        path,
        added: count('add'),
        replaced: count('replace'),
        removed: count('remove'),
        entries: entriesOf(next).length,
        size: sizeOf(next),
        budget: policy.budget,
      };
    }
    throw new Problem('stale_revision', `${path} keeps changing. Nothing was written.`, 'Send the batch again.');
  }

  async applyMemory(input: InputOf<'applyMemory'>, context: CallContext): Promise<OutputOf<'applyMemory'>> {
    const { engine, leavesFilesAlone, watching } = this.workspace;
    if (input.dry_run) return this.write(input);
    const apply = async (): Promise<OutputOf<'applyMemory'>> => {
      await engine.requireGitIdle();
      await this.awaitQuiet();
      const result = this.write(input);
      engine.state.addDeed(path, `Update ${path} (by ${context.caller.actor})`);
      if (!leavesFilesAlone && !watching) await engine.settle([path]);
      return result;
    };
    return engine.exclusively(() => replayed(engine.state, context, input, apply));
  }

  private async withTranscripts<T>(work: (transcripts: Transcripts) => T): Promise<T> {
    const transcripts = await Transcripts.open(this.workspace.engine.place.stateDir);
    try {
      return work(transcripts);
    } finally {
      transcripts.close();
    }
  }

  transcriptPosition({ source }: InputOf<'transcriptPosition'>): Promise<OutputOf<'transcriptPosition'>> {
    return this.withTranscripts((transcripts) => transcripts.position(source));
  }

  addMessages(input: InputOf<'addMessages'>): Promise<OutputOf<'addMessages'>> {
    return this.withTranscripts((transcripts) => transcripts.add(input));
  }

  searchTranscripts(input: InputOf<'searchTranscripts'>): Promise<OutputOf<'searchTranscripts'>> {
    return this.withTranscripts((transcripts) => transcripts.search(input));
  }

  scrollTranscript({ conversation, n, around }: InputOf<'scrollTranscript'>): Promise<OutputOf<'scrollTranscript'>> {
    const after = Math.max(0, n - around - 1);
    return this.withTranscripts((transcripts) => transcripts.page(conversation, after, n + around - after));
  }

  readTranscript({ conversation, cursor, limit }: InputOf<'readTranscript'>): Promise<OutputOf<'readTranscript'>> {
    return this.withTranscripts((transcripts) => transcripts.page(conversation, Number(cursor ?? 0), limit));
  }
}
