import fc from 'fast-check';
import { expect, it } from 'vitest';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { parseRequest, spellRequest } from '../../../schemas/rules/request.ts';
import { template } from '../../support/ledger.ts';

it.each([
  ['claim', 'claim', {}],
  ['fail reason="no disk"', 'fail', { reason: 'no disk' }],
  ['fail reason=“磁盘 满了”', 'fail', { reason: '磁盘 满了' }],
  ["fail reason=it's", 'fail', { reason: "it's" }],
  ['fail reason="a: b #c"', 'fail', { reason: 'a: b #c' }],
  ['set priority=high due=', 'set', { priority: 'high', due: '' }],
  ['set depends_on=[[Other task]] depends_on=b', 'set', { depends_on: ['[[Other task]]', 'b'] }],
  ['claim # mine', 'claim', {}],
])('parses %s', (text, op, args) => expect(parseRequest(text).steps).toEqual([{ op, args }]));

it.each([
  ['claim; complete', 'claim; complete'],
  ['claim;complete;', 'claim; complete'],
  ['claim；complete ； # both', 'claim; complete'],
  ['set priority=high;claim', 'set priority=high; claim'],
  ['set priority=high；claim', 'set priority=high; claim'],
  ['set priority=high;', 'set priority=high'],
  ['set due=; claim', 'set due=; claim'],
  ['set priority=high; clam', 'set priority=high; clam'],
  ['claim; fail reason="a; complete"; retry', 'claim; fail reason="a; complete"; retry'],
  ['fail reason="a"; sett b="c"', 'fail reason=a; sett b=c'],
  ['set depends_on=[[a; claim]]; claim', 'set depends_on="[[a; claim]]"; claim'],
  // As release 0.1.0 read them.
  ['fail reason=a;b', 'fail reason="a;b"'],
  ['fail reason=磁盘满了；请重试', 'fail reason="磁盘满了；请重试"'],
  ['set a=b; c=d', 'set a="b;" c=d'],
  ['fail reason="say "no"; then go"', 'fail reason="say \\"no\\"; then go"'],
])('reads %s as %s', (text, spelled) =>
  expect(spellRequest(parseRequest(text, typeNamed(template.rules, 'task')).steps)).toBe(spelled),
);

it.each([
  ['fail reason="no disk', /never closed/],
  ['fail reason=“no disk', /never closed/],
  ['set a=[[b', /never closed/],
  ['fail no disk', /not key=value/],
  ['=x', /operation/],
  ['claim;; complete', /operation/],
  ['claim complete', /not key=value/],
  ['claim;'.repeat(21), /more than 20/],
])('refuses %s', (text, cause) => expect(() => parseRequest(text)).toThrow(cause));

it('reads back any value that it spells', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a "“”\'\\[]#=;；「」‘中') }), (value) => {
      const steps = [
        { op: 'set', args: { k: value } },
        { op: 'archive', args: {} },
      ];
      expect(parseRequest(spellRequest(steps)).steps).toEqual(steps);
    }),
    { numRuns: 1000 },
  );
});

it('answers any text with a request or a problem', () => {
  const pieces = fc.oneof(
    fc.constantFrom('set ', 'a=', '"', '“', '\\', '[', ']', ' ', '#', ';', '\n', '__proto__='),
    fc.string({ unit: 'binary' }),
  );
  const check = (text) => {
    const result = attempt(() => parseRequest(text));
    expect(result instanceof Problem ? result.code : typeof result.steps[0].op).toMatch(/^(bad_request|string)$/);
  };
  fc.assert(
    fc.property(fc.array(pieces), (parts) => check(parts.join(''))),
    { numRuns: 3000 },
  );
  for (const unit of ['a=b ', ' ', '"', '[', 'a', 'a="\\', 'a=;', 'a=b; ']) check(`set ${unit.repeat(60_000)}!`);
});
