import { readFileSync } from 'node:fs';
import { createClient } from '../../schemas/api/client.ts';
import { createApp } from '../../server/http/app.ts';
import { appTransport } from '../../server/http/in-process.ts';
import { Secret } from '../../server/ledger/commands/secret.ts';
import { foundLedger, Ledger } from '../../server/ledger/ledger.ts';
import { SqliteStore } from '../../server/ledger/store/sqlite/sqlite-store.ts';
import { parseConfig } from '../../watcher/place/config.ts';

export const templateText = readFileSync(new URL('../../workspace-template/gradline.yaml', import.meta.url), 'utf8');
export const template = parseConfig(templateText);

/** The template's types, and one with no states. */
export const productYaml = `  product:
    files: compiled/entities/*.md
    line: { field: sku }
    fields:
      sku: { type: string, unique: true, pattern: "^[A-Z]-[0-9]+$" }
      stock: { type: integer, min: 0, default: 0 }
      made: { type: date, fixed: true }
      labels: { type: string, list: true }
`;
export const rulesWithProduct = parseConfig(templateText + productYaml).rules;

export const tokens = { maintainer: 'owner-token', worker: 'worker-token' };

/** A ledger behind the real app, with a clock that the test moves. */
export async function openLedger({
  path = ':memory:',
  store: given = undefined,
  rules = rulesWithProduct,
  random = Math.random,
  clock = { ms: Date.UTC(2026, 0, 1) },
} = {}) {
  const now = () => new Date(clock.ms);
  const store = given ?? (await SqliteStore.open(path, { create: true }));
  if ((await store.read((snapshot) => snapshot.head())).seq === 0) await foundLedger(store, 'test', rules, now());
  const ledger = new Ledger({ store, secret: new Secret('secret'), now, random });
  const app = createApp({ workspaceId: 'test', instance: 'test', tokens, ledger: async () => ledger });
  const as = (actor, role = 'worker', via = undefined) =>
    createClient(appTransport(app), {
      actor,
      role,
      via,
      token: tokens[role === 'maintainer' ? 'maintainer' : 'worker'],
    });
  const api = as('bot');
  let count = 0;
  const task = (fields = {}) =>
    api.graduate({
      type: 'task',
      path: `tasks/${++count}.md`,
      title: `Task ${count}`,
      fields: { status: 'pending', ...fields },
    });
  return { ledger, store, app, clock, as, api, task };
}
