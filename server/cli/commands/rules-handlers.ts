import { Problem } from '../../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../../schemas/model/remedy.ts';
import { countOf, quoted } from '../../../schemas/model/text.ts';
import type { ValueMap } from '../../../schemas/rules/migration.ts';
import type { Invocation } from '../kit/invocation.ts';
import { safe } from '../kit/terminal.ts';

function parseMap(text: string): ValueMap {
  const [, type, key, from, to] = /^(?:([^.:=]+)\.)?([^:=]+):([^=]*)=(.*)$/s.exec(text) ?? [];
  if (key !== undefined && from !== undefined && to !== undefined) return { type, key, from, to };
  throw new Problem('bad_request', `${quoted(text)} is not KEY:OLD=NEW.`, 'Write it like --map status:running=doing.');
}

const changeRules =
  (apply: boolean) =>
  async (run: Invocation, options: { map?: string[]; force?: boolean; hooksHere?: boolean }): Promise<void> => {
    const result = await run.client.changeRules({
      map: options.map?.map(parseMap),
      force: options.force,
      hooks_here: options.hooksHere,
      apply,
    });
    const { changes, obstacle, breaks, revised, version } = result;
    const spell = (value: unknown): string => JSON.stringify(value);
    const isHandedBack = (path: string): boolean => /^types\.[^.]+(\.fields\.[^.]+)?$/.test(path);
    const lines = changes.map(({ path, change, before, after }) =>
      change === 'changed'
        ? `~ ${path}: ${spell(before)} → ${spell(after)}`
        : change === 'added'
          ? `+ ${path}: ${spell(after)}`
          : `- ${path}${isHandedBack(path) ? ' (handed back to the files)' : ''}`,
    );
    const again = asMaintainer(command('rules', 'apply', ...(options.map ?? []).flatMap((one) => ['--map', one])));
    const next = obstacle
      ? [obstacle, ...breaks.map((line) => `  - ${line}`)].join('\n')
      : apply
        ? `Version ${version} of the rules is in force; ${countOf(revised, 'record')} changed.`
        : say`${countOf(revised, 'record')} would change. To put this in force, run ${again}.`;
    await run.print(result, () =>
      lines.length + revised > 0 || obstacle
        ? [...lines.map(safe), run.words(next)].join('\n')
        : 'gradline.yaml has the rules that are in force.',
    );
    if (run.options.json) return;
    const elsewhere = say`Event hooks run in another clone, on ${result.hooks_on ?? ''}. ${asMaintainer(command('rules', 'apply', '--hooks-here'))} moves them here.`;
    if (result.hooks_on) run.warn(result.hooks_here ? 'Event hooks run in this clone, and in no other.' : elsewhere);
    if (result.warning) run.warn(result.warning);
  };
export const diffRules = changeRules(false);
export const applyRules = changeRules(true);

export async function schema(run: Invocation): Promise<void> {
  const json = (await import('../../../schemas/model/config-json-schema.ts')).configJsonSchema();
  await run.print(json, () => JSON.stringify(json, null, 2));
}
