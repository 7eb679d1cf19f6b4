import { expect, it } from 'vitest';
import { parseConfig } from '../../../watcher/place/config.ts';
import { templateText } from '../../support/ledger.ts';

const lineOf = (text, part) => text.slice(0, text.indexOf(part)).split('\n').length;

it('fills in every default', () => {
  expect(parseConfig('version: 1\nid: 12345678\ntypes:\n')).toEqual({
    settings: {
      layers: { raw: ['raw'], compiled: ['compiled'], catalog: 'catalog' },
      keys: { sources: ['sources'], links: [], kind: 'type' },
      catalog: { links: true },
      templates: [],
      ignore: [],
      jobs: {},
      memory: { budget: 8000, dated: false },
      git: { mode: 'commit', quiet: '5s', max_wait: '60s', trailers: false },
    },
    rules: { types: {} },
  });
});

it.each([
  ['entry: [pending]', 'entry: [pendng]', /Did you mean pending/],
  ['lease: 30m', 'lease: soon', /duration/],
  ['lease: 30m', 'leese: 30m', /no such setting/],
  ['on_expire: release', 'on_expire: retry', /claim: end/],
  ['due: { type: date }', 'due: { type: date }\n      Rev: { type: integer }', /collide/, 'Rev:'],
  ['due: { type: date }', 'due: { type: date }\n      ledger_id: { type: string }', /another use/, 'ledger_id:'],
  ['  task:', '  events:', /collide in SQL/],
  ['  task:', '  "x; drop":', /a name starts/],
  ['default: normal', 'default: medium', /default does not fit/],
  ['retry: {', 'set: {', /built in/],
  ['catalog: catalog', 'catalog: ../out', /inside the workspace/],
  ['version: 1', 'version: 2', /version 1/],
  ['satisfied: [done]', 'satisfied: [done]]', /./],
])('refuses %s as %s, with its line', (from, to, cause, marker = to) => {
  const text = templateText.replace(from, to);
  expect(() => parseConfig(text)).toThrow(cause);
  expect(() => parseConfig(text)).toThrow(`line ${lineOf(text, marker)}:`);
});
