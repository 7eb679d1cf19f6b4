import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, isMap, isNode, LineCounter, parseDocument } from 'yaml';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { configFileName, configSchema, type Settings } from '../../schemas/model/config.ts';
import { limits } from '../../schemas/model/limits.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { oneLine } from '../../schemas/model/text.ts';
import type { Rules } from '../../schemas/model/type.ts';
import { findIncoherence, findMissingCheck } from '../../schemas/rules/coherence.ts';
import { nestsTooDeep } from '../formats/yaml-depth.ts';
import { decode } from '../system/encoding.ts';

export interface Config {
  settings: Settings;
  rules: Rules;
}

function broken(line: number, cause: string, column?: number): Problem {
  const detail = `${configFileName}, line ${line}: ${oneLine(cause, 300).replace(/(?<![.?])$/, '.')}`;
  return new Problem('invalid_config', detail, 'Correct that line.', { line, column });
}

/** The offset of the deepest key on a path that the document has. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => String(key) === String(step)) : undefined;
    if (!pair) break;
    if (isNode(pair.key)) offset = pair.key.range?.[0] ?? offset;
    node = pair.value;
  }
  return offset;
}

/** A key with nothing after it is the same as no key. */
const dropEmpty = (_key: unknown, value: unknown): unknown => value ?? undefined;

/** Throws `invalid_config` with the line. */
export function parseConfig(text: string): Config {
  if (nestsTooDeep(text)) throw broken(1, `it nests deeper than the limit of ${limits.nestingDepth}`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), { lineCounter, prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) {
    const { line, col } = lineCounter.linePos(error.pos[0]);
    const oddity = /^```|[\u00a0\u3000：]/.exec(text.split(/\r\n?|\n/)[line - 1] ?? '')?.[0];
    throw broken(
      line,
      oddity === '```'
        ? 'a Markdown fence is not YAML'
        : oddity
          ? 'it has a no-break or full-width space or colon'
          : error.message,
      col,
    );
  }
  const at = (path: readonly PropertyKey[], message: string): Problem =>
    broken(
      Math.max(1, lineCounter.linePos(offsetOf(document, path)).line),
      path.length > 0 ? `${path.join('.')}: ${message}` : message,
    );

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: limits.yamlAliases, reviver: dropEmpty });
  } catch (thrown) {
    throw broken(1, (thrown as Error).message);
  }
  const parsed = configSchema.safeParse(data ?? {});
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    if (issue?.code === 'unrecognized_keys') throw at([...issue.path, issue.keys[0] ?? ''], 'there is no such setting');
    throw at(issue?.path ?? [], (issue?.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? 'not valid');
  }
  const { version: _version, id: _id, types, lanes, checks, on, ...settings } = parsed.data;
  const rules = { types, ...(lanes && { lanes }), ...(checks && { checks }), ...(on && { on }) };
  const incoherence = findIncoherence(rules, typesOf(rules)) ?? findMissingCheck(rules);
  if (incoherence) throw at(incoherence.path, incoherence.message);
  return { settings, rules };
}

function readConfigBytes(root: string): Buffer {
  try {
    return readFileSync(join(root, configFileName));
  } catch (error) {
    throw new Problem(
      'invalid_config',
      `${configFileName} cannot be read (${(error as Error).message}).`,
      'Restore it from Git.',
    );
  }
}

export function readConfig(root: string): Config {
  return parseConfigBytes(readConfigBytes(root));
}

export function parseConfigBytes(bytes: Buffer): Config {
  const decoded = decode(bytes);
  if ('text' in decoded) return parseConfig(decoded.text);
  throw broken(decoded.line, decoded.message);
}
