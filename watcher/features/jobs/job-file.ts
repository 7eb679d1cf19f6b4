import { counterSeparator, jobParts } from '../../../schemas/builtin/job/parts.ts';
import { defaultKeysShown, type JobImport, jobStates } from '../../../schemas/builtin/job/state.ts';
import { type Fault, faultOf, type Notice } from '../../../schemas/model/notice.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import { matchWord } from '../../../schemas/rules/fields.ts';
import { suggestion } from '../../../schemas/rules/nearest.ts';
import { StateFile, stateFile } from '../../formats/state-file.ts';

const textAt = (file: StateFile, key: string): string | null => String(file.cell(key)?.raw ?? '').trim() || null;

/** What keeps a file from graduating: anything that would have to be guessed. */
export function obstacleIn(text: string): Fault | undefined {
  const file = new StateFile(text);
  const status = textAt(file, jobParts.status);
  const isKnown = status === null || matchWord(status, jobStates) !== undefined;
  const message = `Status cannot be ${quoted(status)}.${suggestion(status ?? '', jobStates)} Use ${listOf(jobStates)}.`;
  return (
    stateFile.read(text).fault([]) ??
    (isKnown ? undefined : faultOf('invalid_value', message, file.cell(jobParts.status)))
  );
}

/** Where a file departs from the convention. A part that is missing is added when it is first needed. */
export function faultsIn(text: string, path: string): Notice[] {
  const file = new StateFile(text);
  const missing = [
    !/^# +STATE\s*[:：]\s*\S/im.test(text) && 'the title `# STATE: <job>`',
    ...[jobParts.lastRun, jobParts.status, jobParts.batch].map(
      (part) => !file.cell(part) && `the bullet \`**${part}**:\` under \`## Current Run\``,
    ),
    ...[jobParts.counters, jobParts.keys].map((part) => !file.cell(part) && `the section \`## ${part}\``),
    file.headingsOf('lessons').length === 0 && 'the section `## Lessons Learned`',
  ].filter((part) => part !== false);
  const lacks = missing.map((part) => faultOf('missing_part', `It lacks ${part}. Add it.`, { about: part }));
  return [obstacleIn(text) ?? [], lacks].flat().map((fault) => ({ ...fault, path }));
}

/** All that a file says of its job. An older file goes on showing every key, since scripts read them. */
export function importOf(
  text: string,
  { isNew, language }: { isNew: boolean; language: JobImport['language'] | undefined },
): JobImport {
  const file = new StateFile(text);
  const values = (name: 'counters' | 'keys' | 'receipt'): string[] => file.items(name).map(({ value }) => value);
  const counters = values('counters').map((row): JobImport['counters'][number] => {
    const [name = '', figure = ''] = `${row} `.split(counterSeparator).map((cell) => cell.trim());
    return [name, String(Number(figure)) === figure && Number.isFinite(Number(figure)) ? Number(figure) : figure];
  });
  return {
    status: jobStates.find((state) => matchWord(textAt(file, jobParts.status) ?? '', [state])) ?? 'idle',
    last_run: textAt(file, jobParts.lastRun),
    batch: textAt(file, jobParts.batch),
    counters,
    keys: values('keys'),
    receipt_lines: values('receipt'),
    language: language ?? (/\p{sc=Han}/u.test(text) ? 'zh' : 'en'),
    keys_shown: isNew ? defaultKeysShown : null,
  };
}
