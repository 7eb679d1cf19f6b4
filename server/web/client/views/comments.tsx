import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import * as z from 'zod';
import { commentOp } from '../../../../schemas/model/event.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { kept } from '../data/kept.ts';
import { send } from '../data/send.ts';
import { may } from '../data/session.ts';
import { typeOf } from '../data/store.ts';
import { Action } from '../parts/action.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Linked } from '../parts/message.tsx';
import { Section } from '../parts/page.tsx';
import { Ago } from '../parts/text.tsx';
import type { useBriefing } from './work.tsx';

function CommentBox({ id }: { id: string }): JSX.Element {
  const stored = kept(sessionStorage, `comment ${id}`, z.string());
  const [text, setText] = useState(() => stored.read() ?? '');
  const change = (typed: string): void => {
    stored.write(typed || undefined);
    setText(typed);
  };
  const [isSending, setSending] = useState(false);
  const comment = async (): Promise<void> => {
    setSending(true);
    await send('operate', { id, op: commentOp, args: { text } }).finally(() => setSending(false));
    change('');
  };
  return (
    <div class="editing">
      <textarea
        aria-label="A new comment"
        placeholder="Write a comment"
        rows={2}
        readOnly={isSending}
        value={text}
        onInput={(event) => change(event.currentTarget.value)}
      />
      <div class="buttons">{text.trim() && <Action label="Comment" run={comment} />}</div>
    </div>
  );
}

type Props = { record: LedgerRecord; briefing: ReturnType<typeof useBriefing> };

export function Comments({ record, briefing }: Props): JSX.Element {
  const type = typeOf(record);
  return (
    <Section title="Comments" count={briefing.data?.comments.length}>
      <Loaded answer={briefing}>
        {({ comments }) =>
          comments.map(({ at, actor, text }, index) => (
            <div key={String(index)} class="said">
              <span>
                <span class="who">{actor}</span>{' '}
                <span class="dim">
                  <Ago at={at} />
                </span>
              </span>
              <p>
                <Linked text={text} />
              </p>
            </div>
          ))
        }
      </Loaded>
      {type && may('worker') && !type.operations.has(commentOp) && <CommentBox id={record.id} />}
    </Section>
  );
}
