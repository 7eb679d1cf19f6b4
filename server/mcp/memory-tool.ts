import { resolve } from 'node:path';
import * as z from 'zod';
import type { OutputOf } from '../../schemas/api/calls.ts';
import type { MemoryOp } from '../../schemas/api/memory-calls.ts';
import { argsSchema } from '../../schemas/model/inputs.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { addTranscripts } from '../../watcher/features/memory/transcript-files.ts';
import { inPages, pageCharacters } from './results.ts';
import { type AddTool, adds } from './tool.ts';

type Page = OutputOf<'readTranscript'>;

/** Where a message is cut, `rest` is the cursor from which `read` goes on. */
function shortened(items: Page['items'], middle: number): object {
  const cut = (message: Page['items'][number]): object => {
    const length = pageCharacters / (message.n === middle ? 2 : 12);
    return {
      ...message,
      text: message.text.slice(0, length),
      rest: message.text.length > length ? `${message.n - 1}:${length}` : undefined,
    };
  };
  return { items: items.map(cut) };
}

/** As many messages as fit. The cursor can point into one, so that all of a long one can be read. */
function pageFrom({ items, next }: Page, offset: number): object {
  const page: Page['items'] = [];
  let room = pageCharacters;
  for (const message of items) {
    const start = page.length === 0 ? offset : 0;
    page.push({ ...message, text: message.text.slice(start, start + room) });
    if (message.text.length > start + room) return { items: page, next: `${message.n - 1}:${start + room}` };
    room -= message.text.length - start + 100;
    if (room <= 0) return { items: page, next: String(message.n) };
  }
  return { items: page, next };
}

export function addMemoryTool(tool: AddTool): void {
  tool(
    'memory',
    'apply: change memory/MEMORY.md with a batch of {op: add|replace|remove, old, text}. The rest are for past conversations, when STATE.md does not say enough: index {text: a file or folder}, search {text}, scroll {conversation, n}, read {conversation, cursor}.',
    { ...adds, destructiveHint: true },
    {
      op: z.enum(['apply', 'index', 'search', 'scroll', 'read']),
      batch: z.array(argsSchema).optional(),
      text: z.string().optional(),
      conversation: z.string().optional(),
      n: z.number().optional(),
      cursor: z.string().optional(),
    },
    async (client, { op, batch = [], text, conversation, n = 1, cursor }) => {
      if (op === 'apply') return client.applyMemory({ ops: batch as MemoryOp[] });
      const isAboutText = op === 'index' || op === 'search';
      const subject = isAboutText ? text : conversation;
      if (!subject)
        throw new Problem(
          'bad_request',
          `${op} needs ${isAboutText ? 'text' : 'conversation'}.`,
          'Give it, and call again.',
        );
      if (op === 'index') return addTranscripts(client, [resolve((await client.status({})).root, subject)]);
      if (op === 'search') return inPages(cursor, (own) => client.searchTranscripts({ text: subject, cursor: own }));
      if (op === 'scroll') return shortened((await client.scrollTranscript({ conversation: subject, n })).items, n);
      const [after = '0', offset = 0] = cursor?.split(':') ?? [];
      return pageFrom(await client.readTranscript({ conversation: subject, cursor: after }), Number(offset) || 0);
    },
  );
}
