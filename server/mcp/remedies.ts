// MCP's wording of a remedy. A model without a shell needs the tool that does the same, and its arguments.
import type { Problem } from '../../schemas/model/problem.ts';
import { type Action, actionsIn, blank, type Remedy } from '../../schemas/model/remedy.ts';
import { listOf } from '../../schemas/model/text.ts';

type Call = [tool: string, input: Record<string, unknown>];

function operationCall({ op, id, args, needs = [] }: Action): Call {
  const given = { ...args, ...Object.fromEntries(needs.map((name) => [name, '…'])) };
  const names = Object.keys(given).join();
  if (op === 'takeover') return ['claim_task', { id, takeover: true }];
  if ((op === 'claim' || op === 'complete') && names === '') return [`${op}_task`, { id }];
  if (op === 'complete' && names === 'evidence') return ['complete_task', { id, evidence: ['…'] }];
  if (op === 'fail' && names === 'reason') return ['report_failure', { id, ...given }];
  return ['run_operation', { id, op, args: given }];
}

function commandCall(words: readonly string[]): Call | undefined {
  const [name, first, second] = words;
  const flags = words.flatMap((word, at) => {
    const value = words[at + 1] === blank ? '…' : (words[at + 1] ?? true);
    const isList = word === '--done' || word === '--remaining';
    return at > 2 && word.startsWith('--') ? [[word.slice(2), isList ? [value] : value]] : [];
  });
  if (name === 'claim') return ['claim_task', first === '--wait' ? { wait_seconds: 50 } : {}];
  if (name === 'list') return ['read_record', { type: first, ready: second ? true : undefined }];
  if (name === 'log' || name === 'show' || name === 'tree') return ['read_record', { id: first }];
  if (name === 'set') return ['run_operation', { id: first, op: name, args: { FIELD: 'VALUE' } }];
  if (name === 'search') return ['search_workspace', { query: first }];
  if (name === 'read' || name === 'history')
    return ['read_note', { path: first, history: name === 'history' || undefined }];
  if (name === 'worklist') return ['check_notes', { worklist: true, code: second }];
  if (name === 'reviewed') return ['change_notes', { op: name, path: first, source: second }];
  if (name === 'mv')
    return ['change_notes', { op: words.includes('--merge') ? 'merge' : 'move', path: first, to: second }];
  if (name === 'transcript') return ['memory', { op: 'search', text: second }];
  if (name === 'proposal' && !words.includes('--rebase')) return [name, { op: first, id: second }];
  if (name !== 'job' || !second) return undefined;
  if (first === 'show') return ['read_job', { name: second }];
  return ['run_job', { name: second, op: first, args: Object.fromEntries(flags) }];
}

/** No tool has more than a worker's rights, and a line is for the model's own editor. */
const callFor = (action: Action): Call | undefined =>
  action.role || action.line ? undefined : action.op ? operationCall(action) : commandCall(action.command ?? []);

/** A problem's or a notice's remedy, with the first call that a model can make in place of its prose. */
export function withToolCall<Found extends { remedy?: Remedy }>({ remedy, ...rest }: Found): object {
  if (!remedy) return rest;
  const { parts, ...action } = remedy;
  const [tool, input] = [action, ...actionsIn(parts)].map(callFor).find(Boolean) ?? [];
  return { ...rest, remedy: { ...action, tool, arguments: input } };
}

export function inToolTerms({ code, message: detail, hint, wayOut, remedy, subject }: Problem): object {
  if (subject.call || remedy?.command?.[1] === '--help')
    return { code, detail, hint: "The tool's description gives the form of its arguments.", ...subject };
  const tools = actionsIn(wayOut).flatMap((action) => {
    const [tool] = callFor(action) ?? [];
    const isTakeover = action.op === 'takeover' || action.command?.includes('--takeover');
    return tool ? [`the ${tool} tool${isTakeover ? ', with takeover' : ''}`] : [];
  });
  const here = tools.length > 0 ? ` (here: ${listOf([...new Set(tools)])})` : '';
  return withToolCall({ code, detail, hint: hint + here, remedy, ...subject });
}
