import { describe, expect, it } from 'vitest';
import { parseValue, sameValue, splitList } from '../../../schemas/rules/fields.ts';

const parse = (type, raw, rest = {}) => parseValue('x', { type, ...rest }, raw);

describe('dates', () => {
  it.each([
    '2026-12-25',
    '2026/12/25',
    '2026.12.25',
    '2026年12月25日',
    '２０２６年１２月２５日',
    '25 Dec 2026',
    '25th December 2026',
    'Dec 25, 2026',
    'Friday, December 25, 2026',
    '25-Dec-2026',
    '25/12/2026',
    '12/25/2026',
    '25.12.2026',
    '20261225',
    '[[2026-12-25]]',
    '2026-12-25T00:00:00.000Z',
    '2026-12-25 00:00:00',
  ])('reads %s', (text) => expect(parse('date', text)).toBe('2026-12-25'));

  it.each(['03/04/2026', '3.4.2026'])('refuses %s as ambiguous', (text) =>
    expect(() => parse('date', text)).toThrow(/ambiguous/),
  );

  it.each(['2026-02-30', 'tomorrow', '25/12/26', '2026-12-25 14:00', '25 Dez 2026'])('refuses %s', (text) => {
    expect(() => parse('date', text)).toThrow(/not a date/);
  });

  it.each([
    ['2026-12-25T14:30:00+08:00', '2026-12-25T06:30:00Z'],
    ['2026-12-25 14:30', '2026-12-25T14:30:00'],
    ['Dec 25, 2026 2:30 PM', '2026-12-25T14:30:00'],
    ['2026-12-25T14:30:00.250Z', '2026-12-25T14:30:00.250Z'],
    ['2026-12-25', '2026-12-25T00:00:00'],
  ])('reads the time %s, and reads its own result the same', (text, value) => {
    expect(parse('datetime', text)).toBe(value);
    expect(parse('datetime', value)).toBe(value);
  });
});

describe('values', () => {
  it('matches an enum in any case and spacing, and names the nearest otherwise', () => {
    const values = ['To Do', 'In Progress'];
    expect(parse('enum', 'in-progress', { values })).toBe('In Progress');
    expect(() => parse('enum', 'In Progres', { values })).toThrow(/Did you mean In Progress\?/);
  });

  it('keeps 007 as text in a string, and reads it as 7 in an integer', () => {
    expect([parse('string', '007'), parse('integer', '007'), parse('integer', '１２')]).toEqual(['007', 7, 12]);
  });

  it.each(['1,234', '1.5', '12 apples', '1e99', '0x10'])('refuses %s as an integer', (text) => {
    expect(() => parse('integer', text)).toThrow(/whole number/);
  });

  it('takes one value for a list, and a list of one for a value', () => {
    expect(parse('string', 'a, b', { list: true })).toEqual(['a, b']);
    expect(parse('ref', '[[a, b]], [[c]]', { list: true })).toEqual(['[[a, b]]', '[[c]]']);
    expect(parse('boolean', ['yes'])).toBe(true);
    expect(() => parse('string', ['a', 'b'])).toThrow(/one value/);
  });

  it('applies default, required, min, max and pattern', () => {
    expect(parse('integer', '', { default: 3 })).toBe(3);
    expect(() => parse('string', null, { required: true })).toThrow(/required/);
    expect(() => parse('number', '-1', { min: 0 })).toThrow(/at least 0/);
    expect(() => parse('date', '2030-01-01', { max: '2029-12-31' })).toThrow(/at most/);
    expect(() => parse('string', '账本账', { max: 2 })).toThrow(/2 characters/);
    expect(() => parse('string', 'b', { pattern: '^a' })).toThrow(/match/);
  });

  it('compares references as a set, and other lists in order', () => {
    expect(sameValue({ type: 'ref' }, ['a', 'b'], ['b', 'a'])).toBe(true);
    expect(sameValue({ type: 'string' }, ['a', 'b'], ['b', 'a'])).toBe(false);
  });

  it.each([
    ['a,b', ['a', 'b']],
    ['[a, b]', ['a', 'b']],
    ['甲，乙、丙', ['甲', '乙', '丙']],
    ['[[A]]', ['[[A]]']],
    ['[[[A]], [[B]]]', ['[[A]]', '[[B]]']],
    ['[]', []],
  ])('splits %s', (text, items) => expect(splitList(text)).toEqual(items));
});
