import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { expect, it } from 'vitest';
import { codexSettings } from '../../../server/hooks/codex.ts';

const writable = 'C:\\笔记 "a"\\.git\\gradline\\a1';
const server = { command: 'gradline', args: ['mcp'] };
const setUp = (text, given = {}) => codexSettings(text, { id: 'a1', server, writable, ...given }, 'config.toml');
const settingsIn = (text) => getStaticTOMLValue(parseTOML(text, { tomlVersion: '1.0' }));

const forms = [
  '',
  'model = "x" # mine\n\n[mcp_servers.other]\ncommand = "o"\n',
  'mcp_servers = { other = { command = "o" } }\n[tui]\n',
  'mcp_servers = {}\nsandbox_workspace_write = {}\n',
  'mcp_servers.other.command = "o"\nsandbox_workspace_write.network_access = true # mine\n',
  '[sandbox_workspace_write] # mine\nnetwork_access = true\n',
  '[sandbox_workspace_write]\nwritable_roots = []\n',
  '["sandbox_workspace_write"]\nwritable_roots = [\n  "/mine", # why\n]\n',
  'sandbox_workspace_write = { network_access = true }\nnote = """\n[mcp_servers.gradline]\n"""\n',
];

it.each(forms.flatMap((form) => (form ? [form, form.replaceAll('\n', '\r\n')] : [form])))(
  'adds to %j and keeps the rest, twice is once, and removing undoes it',
  (text) => {
    const [before, added] = [settingsIn(text), setUp(text)];
    expect(settingsIn(added)).toEqual({
      ...before,
      mcp_servers: {
        ...before.mcp_servers,
        gradline: { ...server, env_vars: expect.arrayContaining(['GRADLINE_ACTOR', 'GRADLINE_TOKEN']) },
      },
      sandbox_workspace_write: {
        ...before.sandbox_workspace_write,
        writable_roots: [writable, ...(before.sandbox_workspace_write?.writable_roots ?? [])],
      },
    });
    expect(/[^\r]\n/.test(added)).toBe(!text.includes('\r'));
    const beforeMove = setUp(text, { writable: '/old/.git/gradline/a1' });
    expect([setUp(added), setUp(beforeMove), setUp(added, { server: undefined })]).toEqual([added, added, text]);
  },
);

it.each([
  ['model = ', 'unreadable'],
  ['[sandbox_workspace_write]\nwritable_roots = "/mine"\n', 'unreadable'],
  ['[mcp_servers]\ngradline = { command = "mine" }\n', 'already_exists'],
  ['mcp_servers = { gradline = { command = "mine" } }\n', 'already_exists'],
])('refuses %j', (text, code) => expect(() => setUp(text)).toThrow(expect.objectContaining({ code })));
