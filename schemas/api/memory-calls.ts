import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { wholePathSchema } from '../model/record.ts';
import { type CallTable, get, pageInput, pageOf, post, queryCount } from './call.ts';

const words = z.string().max(100_000).regex(/\S/, 'expected some text');
const old = words.describe('The entry, or a part that only it has');

const memoryOpSchema = z.discriminatedUnion('op', [
  z.strictObject({
    op: z.literal('add'),
    text: words,
    section: words.optional().describe('A heading to put it under'),
  }),
  z.strictObject({ op: z.literal('replace'), old, text: words }),
  z.strictObject({ op: z.literal('remove'), old }),
]);
export type MemoryOp = z.infer<typeof memoryOpSchema>;

const messageSchema = z.object({ role: z.string().max(100), at: z.string().max(100).nullable(), text: z.string() });
export type Message = z.infer<typeof messageSchema>;

const conversationShape = {
  conversation: z.string(),
  source: z.string().describe('The file that it was read from'),
  title: z.string(),
  messages: z.int(),
  at: z.string().nullable().describe('The time of its last message'),
};
const conversationSchema = z.object(conversationShape);
const foundSchema = conversationSchema.extend({ hits: z.int(), n: z.int(), role: z.string(), snippet: z.string() });
const numberedSchema = messageSchema.extend({ n: z.int().describe('Its number, from 1') });
const messagePageSchema = pageOf(numberedSchema).extend(conversationShape);

/** How far a file has been read, and what tells whether that part is still the same. */
const positionSchema = z.object({ offset: z.int().nonnegative(), mark: z.string() });
export type Position = z.infer<typeof positionSchema>;
const source = z.string().min(1).max(4096);

// Transcripts can hold secrets, so even reading them needs a worker.
export const memoryCalls = {
  applyMemory: post('/v1/workspace/memory', () => ({
    summary: 'Add, replace and remove entries of memory/MEMORY.md: all or none',
    input: z.strictObject({ ops: z.array(memoryOpSchema).min(1).max(1000), dry_run: z.boolean().optional() }),
    output: z.object({
      path: z.string(),
      file: wholePathSchema,
      added: z.int(),
      replaced: z.int(),
      removed: z.int(),
      entries: z.int(),
      size: z.int().describe('In characters'),
      budget: z.int(),
    }),
  })),
  transcriptPosition: get('/v1/workspace/transcript-position', () => ({
    role: 'worker',
    summary: 'How much of a file has been indexed',
    input: z.strictObject({ source }),
    output: positionSchema,
  })),
  addMessages: post('/v1/workspace/transcripts', () => ({
    summary: 'Index the next messages of a conversation. From offset 0, they replace what it had.',
    input: z.strictObject({
      source,
      from: z.int().nonnegative(),
      to: positionSchema,
      title: z.string().optional(),
      messages: z.array(messageSchema),
    }),
    output: conversationSchema,
    maxBodyBytes: limits.batchRequestBytes,
  })),
  searchTranscripts: get('/v1/workspace/transcripts', () => ({
    role: 'worker',
    summary: 'The conversations with a message that has all these words, each with its best one',
    input: z.strictObject({ text: z.string().max(1000), ...pageInput, limit: pageInput.limit.unwrap().default(10) }),
    output: pageOf(foundSchema).extend({
      nearest: z
        .array(foundSchema)
        .default([])
        .describe('Fills the first page with the best of those that lack some words'),
    }),
  })),
  scrollTranscript: get('/v1/workspace/transcripts/:conversation/messages/:n', () => ({
    role: 'worker',
    summary: 'The messages around one',
    input: z.strictObject({ conversation: refSchema, n: queryCount, around: queryCount.max(100).default(3) }),
    output: messagePageSchema,
  })),
  readTranscript: get('/v1/workspace/transcripts/:conversation', () => ({
    role: 'worker',
    summary: 'A conversation, a page at a time',
    input: z.strictObject({ conversation: refSchema, ...pageInput }),
    output: messagePageSchema,
  })),
} as const satisfies CallTable;
