// Codex's settings: the MCP server, and the one folder that its sandbox must let commands write to.
import { ParseError } from 'toml-eslint-parser';
import { Problem } from '../../schemas/model/problem.ts';
import { withBlock } from '../../watcher/git/marked-block.ts';
import { entriesAt, withItem, withKey, withoutItem, withoutKey } from './toml.ts';

/** Codex starts a server with little more than PATH and HOME, unless it is told what else to pass on. */
const passedOn = `GRADLINE_ACTOR GRADLINE_TOKEN GRADLINE_RECORD GRADLINE_CLAIM_TOKEN GRADLINE_STATE_DIR
  XDG_STATE_HOME XDG_CONFIG_HOME SSH_AUTH_SOCK
  GIT_SSH_COMMAND GIT_CONFIG_GLOBAL GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
  NODE_EXTRA_CA_CERTS HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy
  PGPASSWORD PGPASSFILE PGSSLMODE PGSSLROOTCERT PGSSLCERT PGSSLKEY`.split(/\s+/);

const [servers, sandbox, roots] = ['mcp_servers', 'sandbox_workspace_write', 'writable_roots'];

export interface CodexSetup {
  /** The workspace's, which marks its lines. */
  id: string;
  /** Undefined to take all out. */
  server: { command: string; args: string[] } | undefined;
  /** A whole path. In a linked worktree, one that counted from the settings would stop the sandbox from starting. */
  writable: string;
}

/** A JSON string, and a list of them, are TOML as well. */
const toml = (value: string | string[]): string => JSON.stringify(value);

function withoutOurs(whole: string, { id, writable }: CodexSetup): string {
  let text = withBlock(whole, id, [], 'end');
  const inline = entriesAt(text, [servers, 'gradline'])[0]?.node;
  // Only where a table cannot be added, and only what `withOurs` puts there.
  const isOurs = inline?.parent.type === 'TOMLInlineTable' && text.slice(...inline.range).includes('"GRADLINE_ACTOR"');
  if (isOurs && inline.type === 'TOMLKeyValue') text = withoutKey(text, inline);
  const listed = entriesAt(text, [sandbox, roots])[0]?.node;
  if (listed?.type !== 'TOMLKeyValue' || listed.value.type !== 'TOMLArray') return text;
  const { elements } = listed.value;
  // It may be from before the clone was moved.
  const isState = (path: string): boolean =>
    path === writable || path.replaceAll('\\', '/').endsWith(`/gradline/${id}`);
  const item = elements.find((one) => one.type === 'TOMLValue' && isState(String(one.value)));
  return (item && (withoutItem(text, item) ?? (elements.length === 1 && withoutKey(text, listed)))) || text;
}

function withOurs(bare: string, { id, server, writable }: CodexSetup, file: string): string {
  if (!server) return bare;
  if (entriesAt(bare, [servers, 'gradline']).length > 0)
    throw new Problem(
      'already_exists',
      `${file} already has a server named gradline.`,
      'Remove it, and run this again.',
    );
  const settings = Object.entries({ ...server, env_vars: passedOn }).map(([key, value]) => `${key} = ${toml(value)}`);
  const [opening] = entriesAt(bare, [servers]);
  const isInline = opening?.path.length === 1 && opening.node.type === 'TOMLKeyValue';
  const served = (isInline && withKey(bare, servers, 'gradline', `{ ${settings.join(', ')} }`)) || bare;
  const listed = entriesAt(served, [sandbox, roots])[0]?.node;
  const opened =
    listed?.type === 'TOMLKeyValue' && listed.value.type === 'TOMLArray'
      ? withItem(served, listed.value, toml(writable))
      : withKey(served, sandbox, roots, toml([writable]));
  const tables = [
    isInline ? [] : [`[${servers}.gradline]`, ...settings],
    opened === undefined ? [`[${sandbox}]`, `${roots} = ${toml([writable])}`] : [],
  ];
  return withBlock(opened ?? served, id, tables.flat(), 'end');
}

export function codexSettings(text: string, setup: CodexSetup, file: string): string {
  try {
    const changed = withOurs(withoutOurs(text, setup), setup, file);
    entriesAt(changed, []);
    return changed;
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const detail = `${file} is not valid TOML, or would not be with gradline in it: ${error.message}, near line ${error.lineNumber}.`;
    throw new Problem('unreadable', detail, 'Correct it, and run this again. Nothing was changed.');
  }
}
