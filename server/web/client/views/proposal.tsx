import type { JSX } from 'preact';
import { changeTo, type Proposal } from '../../../../schemas/builtin/proposal/shapes.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { api } from '../data/session.ts';
import { workspace } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { Action, askReason, tell } from '../parts/prompts.tsx';
import { Ago, Failure, langOf, Message, RecordLink } from '../parts/text.tsx';

const lineClasses: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'dim' };
const openLines = 60;

function FileDiff({ file }: { file: Proposal['files'][number] }): JSX.Element {
  const { diff } = file;
  const lines = diff === '' ? [] : diff.split('\n');
  const [kind, names] = changeTo(file);
  return (
    <details class="diff" open={lines.length <= openLines}>
      <summary>
        <span class="dim">{kind}</span> {names.join(' → ')}
      </summary>
      {lines.length > 0 && (
        <pre lang={langOf(diff)}>
          {lines.map((line, at) => (
            <div key={`${at} ${line}`} class={lineClasses[line.charAt(0)]}>
              {line}
            </div>
          ))}
        </pre>
      )}
    </details>
  );
}

export function ProposalItem({
  record: { id, rev, title, created_at, fields },
}: {
  record: LedgerRecord;
}): JSX.Element {
  const { value: proposal, problem } = useLoaded(id, rev, () => api().getProposal({ id }));
  const decided = ({ status, rationale }: Proposal): void =>
    tell(`It is ${status}. The maker's rationale was: ${rationale}`);
  const accept = (): Promise<void> => api().acceptProposal({ id, if_version: proposal?.version }).then(decided);
  const reject = (args: object): Promise<void> =>
    api()
      .operate({ id, op: 'reject', args: { ...args } })
      .then(() => api().getProposal({ id }))
      .then(decided);
  return (
    <li>
      <div class="kind">
        Proposal by {String(fields.maker)} · version {String(fields.version)} · <Ago at={created_at} />
        {fields.needs_person && ' · needs a person'}
      </div>
      <h3 lang={langOf(title)}>{title}</h3>
      {problem && <Failure problem={problem} />}
      {proposal?.files.map((file) => (
        <FileDiff key={file.path ?? file.from} file={file} />
      ))}
      {proposal?.ops.map(({ id: target, op, args }) => (
        <p key={`${op} ${target}`}>
          <strong>{op}</strong> <RecordLink id={target} />{' '}
          {Object.keys(args).length > 0 && <code>{JSON.stringify(args)}</code>}
        </p>
      ))}
      <p class="checks">
        {proposal?.results.length === 0 && <span class="dim">This version has not been checked.</span>}
        {proposal?.results.map(({ name, passed }) => (
          <span key={name} class={`status ${passed ? 'good' : 'bad'}`}>
            {name} {passed ? 'passed' : 'failed'}
          </span>
        ))}
      </p>
      {proposal?.results
        .filter(({ passed }) => !passed)
        .map(({ name, output }) => (
          <pre key={name} class="failure">
            {output}
          </pre>
        ))}
      <div class="buttons">
        {proposal && workspace.value && <Action label="Accept" look="primary" run={accept} />}
        <Action label="Reject" run={() => askReason('Reject', title, reject)} />
        {workspace.value ? (
          <Action label="Check again" run={() => api().checkProposal({ id })} />
        ) : (
          <span class="dim">
            <Message text={`Accept it in a clone: \`gradline proposal accept ${id}\``} />
          </span>
        )}
      </div>
    </li>
  );
}
