// gradline.yaml's `ledger`, read and written by itself: a mistake elsewhere in the file must not hide where the ledger is.
import { isMap, isNode, parseDocument, stringify } from 'yaml';
import { configFileName, type LedgerSetting, ledgerSettingSchema } from '../../schemas/model/config.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { lineEndOf } from '../formats/lines.ts';
import { configText } from './place.ts';

/** The key's line, and those that belong to it. */
const entry = /^["']?ledger["']?[ \t]*:.*(\s*\n([ \t]+\S|[#}]).*)*/m;

export function ledgerSettingOf(root: string): LedgerSetting | undefined {
  const text = entry.exec(configText(root))?.[0];
  const value: unknown = text && unlessThrown(() => parseDocument(text).toJS().ledger);
  const setting = ledgerSettingSchema.nullish().safeParse(value);
  if (setting.success) return setting.data ?? undefined;
  const detail = `${configFileName} does not say clearly where the ledger is: ${setting.error.issues[0]?.message}.`;
  throw new Problem('no_ledger', detail, 'Write it like `ledger: { remote: origin }`.');
}

/** The file with the setting added, replaced or taken out, and every other byte as it was. */
export function withLedgerSetting(text: string, setting: LedgerSetting | null): string {
  const root = parseDocument(text).contents;
  const linesOf = (name: string): [number, number] | undefined => {
    const pair = isMap(root) ? root.items.find(({ key }) => String(key) === name) : undefined;
    const [start, end] = [pair?.key, pair?.value].map((node) => (isNode(node) ? node.range : undefined));
    if (!start) return undefined;
    const lineEnd = text.indexOf('\n', text.slice(0, (end ?? start)[1]).trimEnd().length);
    return [start[0], lineEnd < 0 ? text.length : lineEnd + 1];
  };
  const afterId = linesOf('id')?.[1] ?? text.length;
  const [start, end] = linesOf('ledger') ?? [afterId, afterId];
  const line = setting ? `ledger: ${stringify(setting, { collectionStyle: 'flow', lineWidth: 0 })}` : '';
  const head = text.slice(0, start);
  return head + (line && /[^\n]$/.test(head) ? `\n${line}` : line).replaceAll('\n', lineEndOf(text)) + text.slice(end);
}
