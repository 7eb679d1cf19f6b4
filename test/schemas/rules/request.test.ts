import fc from 'fast-check';
import { expect, it } from 'vitest';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { parseRequest, spellArg } from '../../../schemas/rules/request.ts';

it.each([
  ['claim', 'claim', {}],
  ['fail reason="no disk"', 'fail', { reason: 'no disk' }],
  ['fail reason=“磁盘 满了”', 'fail', { reason: '磁盘 满了' }],
  ["fail reason=it's", 'fail', { reason: "it's" }],
  ['fail reason="a: b #c"', 'fail', { reason: 'a: b #c' }],
  ['set priority=high due=', 'set', { priority: 'high', due: '' }],
  ['set depends_on=[[Other task]] depends_on=b', 'set', { depends_on: ['[[Other task]]', 'b'] }],
  ['claim # mine', 'claim', {}],
])('parses %s', (text, op, args) => expect(parseRequest(text)).toMatchObject({ op, args }));

it.each([
  ['fail reason="no disk', /never closed/],
  ['fail reason=“no disk', /never closed/],
  ['set a=[[b', /never closed/],
  ['fail no disk', /not key=value/],
  ['=x', /operation/],
])('refuses %s', (text, cause) => expect(() => parseRequest(text)).toThrow(cause));

it('reads back any value that it spells', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a "“”\'\\[]#=「」‘中') }), (value) => {
      expect(parseRequest(`set ${spellArg('k', value)}`).args).toEqual({ k: value });
    }),
    { numRuns: 1000 },
  );
});

it('answers any text with a request or a problem', () => {
  const pieces = fc.oneof(
    fc.constantFrom('set ', 'a=', '"', '“', '\\', '[', ']', ' ', '#', '\n', '__proto__='),
    fc.string({ unit: 'binary' }),
  );
  const check = (text) => {
    const result = attempt(() => parseRequest(text));
    expect(result instanceof Problem ? result.code : typeof result.op).toMatch(/^(bad_request|string)$/);
  };
  fc.assert(
    fc.property(fc.array(pieces), (parts) => check(parts.join(''))),
    { numRuns: 3000 },
  );
  for (const unit of ['a=b ', ' ', '"', '[', 'a', 'a="\\']) check(`set ${unit.repeat(60_000)}!`);
});
