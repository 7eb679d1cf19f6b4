import { expect, it } from 'vitest';
import * as z from 'zod';
import { builtinCommands, builtinTypes } from '../../../schemas/builtin/registry.ts';
import { builtinType } from '../../../schemas/model/type.ts';
import { decide } from '../../../schemas/rules/decide.ts';
import { newRecord } from '../../../schemas/rules/graduation.ts';

const remind = {
  schema: z.strictObject({ kind: z.literal('remind'), about: z.string() }),
  load: async ({ about }, reader) => ({ about: await reader.lookUp(about), id: await reader.newId('reminder') }),
  reduce(_command, { about, id }, context) {
    const given = { id, status: 'due', title: about.title, fields: { about: about.id } };
    return { op: 'remind', before: null, record: newRecord(context, context.types.get('reminder'), given) };
  },
};

const reminder = {
  name: 'reminder',
  definition: builtinType({
    states: ['due', 'rung'],
    fields: { about: { type: 'string' } },
    operations: { ring: { from: ['due'], to: 'rung' } },
  }),
  commands: [remind],
  reduce: (situation) => ({
    ...decide(situation),
    later: [{ id: situation.record.fields.about, op: 'set', args: situation.args, caller: situation.caller }],
  }),
};

it('runs a type that only the registry knows of', async () => {
  // As its line in the registry would, before anything is derived from that.
  builtinTypes.set(reminder.name, reminder);
  builtinCommands.push(remind);
  const { api, task, ledger } = await (await import('../../support/ledger.ts')).openLedger();
  const about = await task();
  const [{ id }] = (await api.runCommands({ commands: [{ kind: 'remind', about: about.id }] })).items;

  await expect(api.operate({ id, op: 'ring', args: { priority: 'nonsense' } })).rejects.toMatchObject({
    code: 'invalid_value',
  });
  expect(await api.getRecord({ id })).toMatchObject({ status: 'due', rev: 1 });
  expect(await api.operate({ id, op: 'ring', args: { priority: 'high' } })).toMatchObject({ status: 'rung' });
  expect((await api.listRecords({})).items).toMatchObject([{ id: about.id, fields: { priority: 'high' } }]);
  expect((await api.listEvents({ refused: true })).items).toMatchObject([{ op: 'ring', record: id }]);
  await expect(api.graduate({ type: 'reminder' })).rejects.toMatchObject({ code: 'forbidden' });
  await ledger.close();
});
