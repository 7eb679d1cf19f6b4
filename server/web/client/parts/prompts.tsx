import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Problem, toProblem } from '../../../../schemas/model/problem.ts';
import { Signal, useSignal } from '../data/signal.ts';
import { Failure, Message } from './text.tsx';

export interface Input {
  name: string;
  value?: string;
  type?: 'text' | 'date';
  choices?: readonly string[];
  required?: boolean;
  hint?: string;
}

interface Question {
  title: string;
  text?: ComponentChildren;
  inputs?: readonly Input[];
  /** A refusal is shown in the dialog, so that what was typed is not lost. */
  actions: readonly { label: string; run(values: Record<string, string>): Promise<unknown> }[];
}

const question = new Signal<Question | undefined>(undefined);
const toast = new Signal<string | Problem | undefined>(undefined);
const toastMs = 4000;

export const ask = (asked: Question): void => question.set(asked);

/** A refusal stays until it is dismissed or replaced, since it has to be read. */
export function tell(news: string | Problem): void {
  toast.set(news);
  if (typeof news === 'string') setTimeout(() => toast.value === news && toast.set(undefined), toastMs);
}

/** Asks for a reason, and runs the verdict with it. */
export function askReason(
  label: string,
  subject: string,
  run: (given: Record<string, string>) => Promise<unknown>,
): void {
  ask({ title: `${label} ${subject}`, inputs: [{ name: 'reason' }], actions: [{ label, run }] });
}

export const tellFailure = (error: unknown): void => tell(toProblem(error));

interface ActionProps {
  label: ComponentChildren;
  run(): unknown;
  look?: 'primary' | 'bare' | 'link';
  /** For a screen reader, where the label does not say enough. */
  says?: string;
}

/** A button that waits for its work, and tells of a refusal. */
export function Action({ label, run, look, says }: ActionProps): JSX.Element {
  const [isBusy, setBusy] = useState(false);
  const click = async (): Promise<void> => {
    setBusy(true);
    await (async () => run())().catch(tellFailure);
    setBusy(false);
  };
  return (
    <button type="button" class={look} aria-label={says} aria-busy={isBusy} onClick={isBusy ? undefined : click}>
      {label}
    </button>
  );
}

function Field({ name, value = '', type = 'text', choices, required, hint }: Input): JSX.Element {
  const id = `field-${name}`;
  return (
    <div class="field">
      <label for={id}>{name}</label>
      {choices ? (
        <select id={id} name={name}>
          {choices.map((choice) => (
            <option key={choice} selected={choice === value}>
              {choice}
            </option>
          ))}
        </select>
      ) : (
        <input
          id={id}
          name={name}
          type={type as 'text'}
          defaultValue={value}
          required={required}
          placeholder={hint}
          autocomplete="off"
        />
      )}
    </div>
  );
}

function Dialog({ title, text, inputs = [], actions }: Question): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<Problem | 'busy'>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    if (state === 'busy') return;
    const values = Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<string, string>;
    const [self, action] = [dialog.current, actions[Number((event.submitter as HTMLButtonElement | null)?.value ?? 0)]];
    setState('busy');
    await action?.run(values).then(
      () => self?.close(),
      (error: unknown) => setState(toProblem(error)),
    );
  };
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onClose={() => question.value?.actions === actions && question.set(undefined)}
    >
      <form onSubmit={submit}>
        <h2>{title}</h2>
        {text && <div class="dim">{text}</div>}
        {inputs.map((input) => (
          <Field key={input.name} {...input} />
        ))}
        {typeof state === 'object' && <Failure problem={state} />}
        <div class="buttons">
          {actions.map(({ label }, at) => (
            <button
              key={label}
              type="submit"
              value={at}
              class={actions.length === 1 ? 'primary' : undefined}
              aria-busy={state === 'busy'}
            >
              {label}
            </button>
          ))}
          <Action label="Close" look="bare" run={() => dialog.current?.close()} />
        </div>
      </form>
    </dialog>
  );
}

export function Prompts({ buttonsFor }: { buttonsFor(remedy: Problem['remedy']): JSX.Element[] }): JSX.Element {
  const [asked, news] = [useSignal(question), useSignal(toast)];
  return (
    <>
      {asked && <Dialog key={asked.title} {...asked} />}
      <div class="toast" role="status">
        {news && (
          <div>
            {typeof news === 'string' ? (
              <p>
                <Message text={news} />
              </p>
            ) : (
              <Failure problem={news} />
            )}
            {typeof news !== 'string' && buttonsFor(news.remedy)}
            <Action label="×" look="bare" says="Dismiss" run={() => toast.set(undefined)} />
          </div>
        )}
      </div>
    </>
  );
}
