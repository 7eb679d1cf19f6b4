import { existsSync, readdirSync, realpathSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { applyEdits, type JSONPath, modify, type ParseError, parse } from 'jsonc-parser';
import { sameJson } from '../../schemas/model/json.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { posixWord } from '../../schemas/model/text.ts';
import type { Place } from '../../watcher/place/place.ts';
import { writeDurably } from '../../watcher/system/durable.ts';
import { makePrivateFolder } from '../../watcher/system/private.ts';
import { readTextIfExists } from '../../watcher/system/read.ts';
import { codexSettings } from './codex.ts';

export interface AgentSetup {
  place: Place;
  /** The words that run gradline; undefined to take it out. */
  program: string[] | undefined;
  allowsLow: boolean;
}

/** A settings file's new text; empty if nothing is left in it. */
type Rewrite = (text: string, path: string) => string;

function parseSettings(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors.length === 0 && typeof value === 'object' && !Array.isArray(value)) return value;
  throw new Problem(
    'unreadable',
    `${path} is not a valid JSON object.`,
    'Correct it, and run this again. Nothing was changed.',
  );
}

const valueAt = (root: unknown, path: JSONPath): unknown =>
  path.reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], root);

/** Sets or removes one value, and leaves the rest of the file as it is written. What that empties goes too. */
function setJson(text: string, file: string, path: JSONPath, value: unknown): string {
  if (sameJson(valueAt(parseSettings(text, file), path), value)) return text;
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = {
    insertSpaces: indent[0] === ' ',
    tabSize: indent.length,
    eol: text.includes('\r\n') ? '\r\n' : '\n',
  };
  const base = text.trim() === '' ? '{}\n' : text;
  const changed = applyEdits(base, modify(base, path, value, { formattingOptions }));
  const parent = path.slice(0, -1);
  if (value !== undefined || Object.keys(valueAt(parseSettings(changed, file), parent) ?? {}).length > 0)
    return changed;
  return parent.length > 0 ? setJson(changed, file, parent, undefined) : changed.replace(/^\s*\{\s*\}\s*$/, '');
}

function server({ place, program }: AgentSetup, top: string): { command: string; args: string[] } | undefined {
  const [command, ...args] = program ?? [];
  const folder = `${top}/${place.prefix}`.replace(/\/$/, '');
  return command === undefined
    ? undefined
    : { command, args: [...args, ...(folder === '.' ? [] : ['-C', folder]), 'mcp'] };
}

const mcpJson = (setup: AgentSetup, top: string): Rewrite => {
  const entry = server(setup, top);
  return (text, file) => setJson(text, file, ['mcpServers', 'gradline'], entry && { type: 'stdio', ...entry });
};

/** Bash and PowerShell agree on single quotes, and on double quotes around plain text. */
const inEitherShell = (word: string): string =>
  /['‘’]/.test(word) && !/[$`"“”]/.test(word) ? `"${word}"` : posixWord(word);

/** Claude Code's hooks: one judges each tool call, and one primes an agent at its start and after its context is compacted. */
function claudeHooks({ place, program, allowsLow }: AgentSetup): Rewrite {
  const hooks = [
    { event: 'PreToolUse', matcher: '*', words: 'hook claude', flags: allowsLow ? ' --allow-low' : '' },
    { event: 'SessionStart', matcher: 'startup|resume|clear|compact', words: 'prime', flags: '' },
  ];
  return (given, file) =>
    hooks.reduce((text, { event, matcher, words, flags }) => {
      const command =
        program && `${[...program, '-C', `./${place.prefix}`].map(inEitherShell).join(' ')} ${words}${flags}`;
      const listed = valueAt(parseSettings(text, file), ['hooks', event]);
      const groups: unknown[] = Array.isArray(listed) ? listed : [];
      const isOurs = (group: unknown): boolean =>
        new RegExp(`gradline.* ${words}`).test(String(valueAt(group, ['hooks', 0, 'command']))) &&
        !valueAt(group, ['hooks', 1]);
      const at = groups.some(isOurs) ? groups.findIndex(isOurs) : groups.length;
      return setJson(text, file, ['hooks', event, at], command && { matcher, hooks: [{ type: 'command', command }] });
    }, given);
}

function codexToml(setup: AgentSetup): Rewrite {
  const { id, stateDir } = setup.place;
  // Codex's sandbox does not start while a root inside .git is missing.
  if (setup.program) makePrivateFolder(stateDir);
  return (text, file) => codexSettings(text, { id, server: server(setup, '.'), writable: stateDir }, file);
}

export const agents = {
  claude: (setup: AgentSetup) => ({ '.mcp.json': mcpJson(setup, '.'), '.claude/settings.json': claudeHooks(setup) }),
  codex: (setup: AgentSetup) => ({ '.codex/config.toml': codexToml(setup) }),
  cursor: (setup: AgentSetup) => ({ '.cursor/mcp.json': mcpJson(setup, `\${workspaceFolder}`) }),
} satisfies Record<string, (setup: AgentSetup) => Record<string, Rewrite>>;

/** Adds gradline to an agent's settings at the top of the repository, or takes it out. Returns the files concerned. */
export function setUpAgent(agent: keyof typeof agents, setup: AgentSetup): string[] {
  const { workTree } = setup.place.repository;
  // All are worked out before any is written.
  const changes = Object.entries<Rewrite>(agents[agent](setup)).map(([name, rewrite]) => {
    const path = join(workTree, name);
    const [, mark = '', old = ''] = /^(\ufeff?)(.*)$/s.exec(readTextIfExists(path) ?? '') ?? [];
    return { path, mark, old, text: rewrite(old, path) };
  });
  for (const { path, mark, old, text } of changes) {
    if (text === old) continue;
    if (text !== '')
      writeDurably(
        existsSync(path) ? realpathSync(path) : path,
        mark + text,
        statSync(path, { throwIfNoEntry: false })?.mode ?? 0o666,
      );
    else rmSync(path);
    if (readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  }
  return changes.map(({ path }) => path);
}
