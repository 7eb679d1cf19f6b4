import { limits } from '../model/limits.ts';
import { attempt, Problem } from '../model/problem.ts';
import { ownKeys } from '../model/record.ts';
import type { Action } from '../model/remedy.ts';
import { quoted } from '../model/text.ts';
import type { Value } from '../model/type.ts';
import { itemsOf } from './fields.ts';
import { commonOps, type RecordType, yieldingOps } from './record-type.ts';

export interface RequestStep {
  op: string;
  args: Record<string, string | string[]>;
}

/** What a `do:` line or a commit trailer asks for: operations that run all or none. */
export interface Request {
  steps: [RequestStep, ...RequestStep[]];
  /** A trailing `# comment`, which outlives the line. */
  comment: string | undefined;
}

/** Whether a value ends before this position. */
type Boundary = (at: number) => boolean;

const closers: Record<string, string> = { '"': '"“”', '“': '"“”', '”': '"“”', "'": "'", '‘': "’'", '「': '」' };
const example = 'Write it like `do: fail reason="no disk"`.';

/** Collects `k=v` pairs. A repeated key makes a list. */
export function collectArgs(pairs: readonly (readonly [string, string])[]): RequestStep['args'] {
  const args = new Map<string, string | string[]>();
  for (const [key, value] of pairs) {
    const earlier = args.get(key);
    if (Array.isArray(earlier)) earlier.push(value);
    else args.set(key, earlier === undefined ? value : [earlier, value]);
  }
  return Object.fromEntries(args);
}

/** Reads a quoted value. A closing quote counts only where a value may end, so quotes can stand inside. */
function readQuoted(text: string, start: number, closing: string, isEnd: Boundary): [string, number] {
  let value = '';
  for (let at = start + 1; at < text.length; at++) {
    const char = text.charAt(at);
    const next = text.charAt(at + 1);
    if (char === '\\' && next !== '' && (next === '\\' || closing.includes(next))) value += text.charAt(++at);
    else if (closing.includes(char) && isEnd(at + 1)) return [value, at + 1];
    else value += char;
  }
  throw new Problem('bad_request', `The quote in ${quoted(text.slice(start))} is never closed.`, example);
}

/** Reads a bare value, which may have spaces between brackets: `[[Other task]]`. */
function readBare(text: string, start: number, isEnd: Boundary): [string, number] {
  let depth = 0;
  let at = start;
  for (; at < text.length && (depth > 0 || !isEnd(at)); at++) {
    if (text[at] === '[') depth++;
    else if (text[at] === ']' && depth > 0) depth--;
  }
  if (depth === 0) return [text.slice(start, at), at];
  throw new Problem('bad_request', `The bracket in ${quoted(text.slice(start))} is never closed.`, example);
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

const opPattern = /\s*(\p{L}[\p{L}\p{N}_-]{0,39})(?=[\s;；]|$)/uy;
const keyPattern = /\s*([\p{L}\p{N}_-]+\+?|"[^"=]+"[+-]?)[=＝]/uy;
const separatorPattern = /\s*[;；]/y;
const endPattern = /\s*(#.*)?$/sy;

/** `separates` says whether a semicolon that touches a value ends it. */
function readRequest(text: string, separates: Boundary): Request {
  const isEnd: Boundary = (at) => /^\s?$/.test(text.charAt(at)) || (/[;；]/.test(text.charAt(at)) && separates(at));
  let at = 0;
  const readStep = (): RequestStep => {
    const [head, op] = matchAt(opPattern, text, at) ?? [];
    if (!head || !op)
      throw new Problem('bad_request', `${quoted(text.slice(at))} does not begin with an operation.`, example);
    at += head.length;
    const pairs: [string, string][] = [];
    for (let key = matchAt(keyPattern, text, at); key?.[1]; key = matchAt(keyPattern, text, at)) {
      const start = at + key[0].length;
      const closing = closers[text.charAt(start)];
      const [value, end] = closing ? readQuoted(text, start, closing, isEnd) : readBare(text, start, isEnd);
      pairs.push([key[1].replaceAll('"', ''), value]);
      at = end;
    }
    return { op, args: collectArgs(pairs) };
  };
  for (const steps: Request['steps'] = [readStep()]; ; steps.push(readStep())) {
    const [separator = ''] = matchAt(separatorPattern, text, at) ?? [];
    const end = matchAt(endPattern, text, at + separator.length);
    if (end) return { steps, comment: end[1] };
    if (!separator) throw new Problem('bad_request', `${quoted(text.slice(at))} is not key=value.`, example);
    if (steps.length === limits.requestSteps)
      throw new Problem(
        'bad_request',
        `It lists more than ${limits.requestSteps} operations.`,
        'Ask for fewer at a time.',
      );
    at += separator.length;
  }
}

/**
 * Parses what follows `do:`. Throws `bad_request`. A semicolon in a value, as in `reason=a;b`, is part of it, unless an
 * operation or the end of the line follows, or the line can be read in no other way.
 */
export function parseRequest(text: string, type?: RecordType): Request {
  const ops: string[] = [...commonOps, ...yieldingOps, ...(type?.operations.keys() ?? [])];
  const request = attempt(() =>
    readRequest(text, (at) => {
      const [word = '', op = ''] = matchAt(opPattern, text, at + 1) ?? [];
      const looksLikeStep = /^\s/.test(word) && matchAt(keyPattern, text, at + 1 + word.length) !== null;
      return ops.includes(op) || looksLikeStep || matchAt(/\s*$|\s+#/y, text, at + 1) !== null;
    }),
  );
  return request instanceof Problem ? readRequest(text, () => true) : request;
}

/** `key=value` as `parseRequest` reads it back. */
function spellArg(key: string, value: Value): string {
  const name = key.includes(' ') ? `"${key}"` : key;
  const spell = (text: string): string =>
    /^[^\s"“”'‘「;；\\[\]]*$/.test(text) ? text : `"${text.replace(/["“”\\]/g, '\\$&')}"`;
  const items = itemsOf(value).map(String);
  return (items.length > 0 ? items : ['']).map((item) => `${name}=${spell(item)}`).join(' ');
}

/** Operations as `parseRequest` reads them back. */
export function spellRequest(steps: readonly Action[]): string {
  const spell = ({ op, args = {}, needs = [] }: Action): string => {
    const pairs = [...Object.entries(args), ...needs.map((name) => [name, '…'] as const)];
    return [op, ...pairs.map(([key, value]) => spellArg(key, value))].join(' ');
  };
  return steps.map(spell).join('; ');
}

export const requestLine = (steps: readonly Action[]): string => `${ownKeys.request}: ${spellRequest(steps)}`;

/** The record that leads a request, and the rest. A path may have spaces, with quotes or before its `.md`. */
export function splitRef(text: string): [ref: string, request: string] {
  const [, inQuotes, bare = '', rest = ''] = /^\s*(?:"([^"]+)"|([^=;]+?\.md(?=\s)|\S+))\s*(.*)$/s.exec(text) ?? [];
  return [inQuotes ?? bare, rest];
}
