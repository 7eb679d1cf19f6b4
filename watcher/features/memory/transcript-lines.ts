import * as z from 'zod';
import type { Message } from '../../../schemas/api/memory-calls.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { nestsDeeperThan } from '../../../schemas/model/json.ts';
import { limits } from '../../../schemas/model/limits.ts';

const spokenSchema = z.object({
  role: z.string().min(1),
  content: z.unknown().optional(),
  tool_calls: z.unknown().optional(),
});
const lineSchema = z.looseObject({ type: z.string().optional().catch(undefined) });

/** The words of a message's content: a text, or blocks of text, thought, tool calls and their results. No pictures. */
function wordsIn(content: unknown): string[] {
  if (typeof content === 'string') return [content];
  if (typeof content !== 'object' || content === null) return [];
  if (Array.isArray(content)) return content.flatMap(wordsIn);
  const block = content as Record<string, unknown>;
  if (block.type === 'tool_use') return [[`[${block.name}]`, ...valuesIn(block.input)].join(' ')];
  return block.function ? valuesIn(block.function) : wordsIn(block.text ?? block.thinking ?? block.content);
}

function valuesIn(value: unknown): string[] {
  return typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(valuesIn)
    : value == null
      ? []
      : [String(value)];
}

function timeOf(value: unknown): string | null {
  // Seconds since 1970 will not reach a millisecond count of our time.
  const date =
    typeof value === 'number'
      ? new Date(value < 1e11 ? value * 1000 : value)
      : typeof value === 'string'
        ? new Date(value)
        : undefined;
  return date && !Number.isNaN(date.getTime()) ? date.toISOString() : null;
}

/** What one line says. Claude Code's bookkeeping lines are in order, and say nothing. */
export function readLine(text: string): { messages: Message[]; title?: string } | 'bad' {
  const json: unknown = unlessThrown(() => JSON.parse(text));
  const line = nestsDeeperThan(json, limits.nestingDepth) ? undefined : lineSchema.safeParse(json).data;
  if (!line) return 'bad';
  const spoken = [line.messages ?? line.message ?? line]
    .flat()
    .flatMap((one) => spokenSchema.safeParse(one).data ?? []);
  if (spoken.length === 0) {
    const title = line.customTitle ?? line.aiTitle ?? line.summary;
    const isBookkeeping = line.type !== undefined && !['user', 'assistant'].includes(line.type);
    return isBookkeeping ? { messages: [], title: typeof title === 'string' ? title : undefined } : 'bad';
  }
  const messages = spoken.map(({ role, content, tool_calls }) => ({
    // Claude Code files what a tool answered under the user.
    role: Array.isArray(content) && content[0]?.type === 'tool_result' ? 'tool' : role.slice(0, 100),
    at: timeOf(line.timestamp ?? line.created_at),
    text: wordsIn([content, tool_calls]).join('\n').trim(),
  }));
  return { messages: messages.filter((message) => message.text !== '') };
}
