import type { Evidence } from '../../model/evidence.ts';
import { Problem } from '../../model/problem.ts';
import { oneLine } from '../../model/text.ts';
import type { JobState, Receipt, Run } from './state.ts';

/** About one screen. */
const maxCharacters = 2000;

const words = {
  en: {
    labels: ['Status', 'Evidence', 'Unresolved', 'Decisions', 'Cost/scope'],
    none: 'none',
    unverified: 'unverified',
  },
  zh: {
    labels: ['状态(Status)', '证明(Evidence)', '未决风险(Unresolved)', '关键决策(Decisions)', '成本/范围'],
    none: '无',
    unverified: '未验证',
  },
};
export const receiptHeadings = { en: 'Change Receipt', zh: '变更收据' } as const;

export function scopeOf(state: JobState, run: Run, now: Date): string {
  const seconds = Math.round((now.getTime() - Date.parse(run.started_at)) / 1000);
  const { steps, tokens, cost } = run.used;
  const effects = state.keys_done - run.keys_at_start;
  const parts =
    state.language === 'zh'
      ? [
          `耗时 ${seconds} 秒`,
          `${steps} 步`,
          `${effects} 个副作用`,
          tokens && `${tokens} token`,
          cost && `成本 ${cost}`,
        ]
      : [
          `${seconds} s`,
          `steps: ${steps}`,
          `side effects: ${effects}`,
          tokens && `tokens: ${tokens}`,
          cost && `cost: ${cost}`,
        ];
  return parts.filter(Boolean).join(', ');
}

/** The receipt's bullets. Throws `too_large` if they would not fit one screen. */
export function receiptLines(
  { status, evidence, unresolved, decisions, scope }: Receipt,
  language: JobState['language'],
): string[] {
  const { labels, none, unverified } = words[language];
  const proof = (item: Evidence): string =>
    `${item.ref}${item.kind === 'path' ? ` (sha256 ${item.sha256.slice(0, 12)})` : item.verified ? '' : ` (${unverified})`}`;
  const values = [[status], evidence.map(proof), unresolved, decisions, [scope]];
  const lines = values.map((items, at) => oneLine(`${labels[at]}: ${items.join('; ') || none}`));
  if (lines.join('').length <= maxCharacters) return lines;
  throw new Problem(
    'too_large',
    `The receipt is over the limit of ${maxCharacters} characters.`,
    'Put the details in a file, and give that as evidence.',
  );
}
