import { expect, it } from 'vitest';
import { chained } from '../../../../server/ledger/store/chain.ts';

const at = '2026-01-01T00:00:00.000Z';
const recordWith = (fields) => ({
  id: 'task-7k3m9x2q',
  type: 'task',
  rev: 2,
  path: 'tasks/账本.md',
  title: '"账\\本"\n\u2028\ud800',
  status: 'running',
  owner: '小明',
  fields,
  created_at: at,
  updated_at: at,
  key: null,
  origin: 'tasks/a.md',
  archived: false,
  claim: { fence: 2, lease_ms: 1000, expires_at: at },
  attempts: 1,
  moved_by: '小明',
});
const eventWith = (value) => ({
  seq: 7,
  at,
  actor: '小"明',
  role: 'worker',
  via: 'cli',
  op: 'set',
  record: 'task-7k3m9x2q',
  outcome: 'applied',
  before: null,
  after: recordWith(value),
  reason: 'a\nb',
  code: null,
  args: value,
  rev: 2,
  rules: 1,
});

/** Where ways of writing JSON differ: keys like numbers, lone surrogates, escapes, absent members, numbers, special keys. */
const awkward = [
  { 10: 'ten', 9: 'nine', b: 1, '-1': 2, '01': 3, 1.5: 4, '': 5, B: 6 },
  { '\ud800': '\udfff', '\uffff': 1, '😀': '\ud83d', é: 'e\u0301', 账本: '\u2028\u007f' },
  { quote: '"\\/', controls: '\0\b\t\n\f\r\u001f', '"\n': 1 },
  { gone: undefined, list: [undefined, null, { gone: undefined }, []] },
  { numbers: [0, -0, 1e21, 1e-7, 0.1 + 0.2, 2 ** 53, Number.NaN], flags: [true, false] },
  JSON.parse('{"toJSON": 1, "__proto__": {"2": [], "11": {}}, "constructor": null}'),
];

/** What release 0.1.0 made of each. Ledgers hold such hashes, so these never change. */
const released = [
  '1:f42fb11d9c1a21a3826af973b5fe99da45c5058545f4e9d4313a743708e964d7',
  '1:6884e1c0cea8954c6e5bd29f23863d1171bc0545bea9d17860081a70e608d6b3',
  '1:16de1bfcd527c6b04a0541bf4e4926950134f0d306baa65231166acf36ba4948',
  '1:86d38b280a1444af7903103aabb603c5e6124bfa9cb9b07fa5335825684b0207',
  '1:070b819e8d325002fcc86651df475069bef59d02b969bd082c961dc91aa32288',
  '1:49752df860323154acedc7b9a6696634297845ddcf0f27dc460c4626c7dbbc6e',
];

it('hashes awkward values as release 0.1.0 did', () => {
  expect(awkward.map((value) => chained('1:before', eventWith(value)).hash)).toEqual(released);
});

it('finds the same hash in an event that is read back', () => {
  for (const value of awkward) {
    const row = chained('1:before', eventWith(value));
    expect(chained('1:before', { ...row, after: JSON.parse(row.after), args: JSON.parse(row.args) })).toEqual(row);
  }
});
