import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { memoryCalls } from '../../../schemas/api/memory-calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { Change } from '../../change.ts';
import { readContent, readText } from '../../formats/content.ts';
import { conflictFault } from '../../formats/frontmatter.ts';
import { fileFor } from '../../place/caller.ts';
import { type Decoded, decode } from '../../system/encoding.ts';
import { spelledIn } from '../../tree/spelling.ts';
import type { Workspace } from '../../workspace.ts';
import { draftMemory, sizeOf } from './batch.ts';
import { entriesOf } from './entries.ts';
import { Transcripts } from './transcripts.ts';

const emptyMemory = Buffer.from('# Memory\n');

/** The part of the Workspace service from which an agent recovers what it knew. */
export class MemoryService implements Service<typeof memoryCalls> {
  constructor(private readonly workspace: Workspace) {}

  private decoded(path: string, bytes: Buffer | undefined): Decoded {
    if (!bytes && this.workspace.tree.exists(path))
      throw new Problem('unreadable', `${path} is not a file that can be read.`, 'Replace it with an ordinary file.');
    const decoded = decode(bytes ?? emptyMemory);
    const fault = 'text' in decoded ? conflictFault(decoded.text) : decoded;
    if (fault || !('text' in decoded))
      throw new Problem('unreadable', `${path}, line ${fault?.line}: ${fault?.message}`, 'Then send the batch again.');
    return decoded;
  }

  async applyMemory(input: InputOf<'applyMemory'>, context: CallContext): Promise<OutputOf<'applyMemory'>> {
    const { workspace } = this;
    const { ops, dry_run } = input;
    const count = (kind: string): number => ops.filter(({ op }) => op === kind).length;
    const plan = async (): Promise<Change<OutputOf<'applyMemory'>>> => {
      const path = spelledIn(workspace.tree, 'memory/MEMORY.md');
      const policy = workspace.config.current().settings.memory;
      const content = readContent(workspace.tree, path);
      const before = Buffer.isBuffer(content) ? content : undefined;
      const { text, encode } = this.decoded(path, before);
      const next = draftMemory(text, ops, readText(workspace.tree, 'AGENTS.md') ?? '', policy);
      return {
        result: {
          path,
          ...fileFor(workspace.place, context.workTree, path),
          added: count('add'),
          replaced: count('replace'),
          removed: count('remove'),
          entries: entriesOf(next).length,
          size: sizeOf(next),
          budget: policy.budget,
        },
        writes: [{ path, before, after: encode(next), deed: `Update ${path} (by ${context.caller.actor})` }],
      };
    };
    return (await (dry_run ? plan() : workspace.change({ context, input, reach: 'files', plan }))).result;
  }

  private async withTranscripts<T>(work: (transcripts: Transcripts) => T): Promise<T> {
    const transcripts = await Transcripts.open(this.workspace.place.stateDir);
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
