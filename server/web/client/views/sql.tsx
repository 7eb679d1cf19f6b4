import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { typesOf } from '../../../../schemas/builtin/registry.ts';
import { countOf } from '../../../../schemas/model/text.ts';
import { noteViews, readableViews } from '../../../../schemas/rules/view.ts';
import { api } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import { ledger, workspace } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { Action } from '../parts/prompts.tsx';
import { Failure, Section } from '../parts/text.tsx';

const maxShown = 500;
const opening = 'SELECT type, status, count(*) AS records\nFROM records\nGROUP BY type, status';

export function Sql(): JSX.Element {
  const { rules } = useSignal(ledger);
  const [text, setText] = useState(sessionStorage.getItem('sql') ?? opening);
  const [asked, setAsked] = useState({ sql: text });
  const { value, problem } = useLoaded(asked.sql, asked, () => api().query(asked));
  const run = (sql: string): void => {
    sessionStorage.setItem('sql', sql);
    setText(sql);
    setAsked({ sql });
  };
  const views = [
    ...new Map([
      ...readableViews(typesOf(rules)),
      ...(workspace.value ? noteViews.filter(([name]) => !typesOf(rules).has(name)) : []),
    ]),
  ];
  return (
    <div class="page">
      <h1>SQL</h1>
      <div class="split">
        <div>
          <textarea
            aria-label="Query"
            rows={6}
            spellcheck={false}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run(text)}
          />
          <div class="buttons">
            <button type="button" class="primary" aria-busy={!value && !problem} onClick={() => run(text)}>
              Run
            </button>
            <span class="dim">
              Read-only. <kbd>Ctrl</kbd> + <kbd>Enter</kbd> runs it.
            </span>
            {value && (
              <span class="dim end">
                {countOf(value.rows.length, 'row')}
                {value.truncated && ' or more'}
                {value.rows.length > maxShown && `; ${maxShown} are shown`}
              </span>
            )}
          </div>
          {problem && <Failure problem={problem} />}
          {value && (
            <div class="result">
              <table>
                <thead>
                  <tr>
                    {value.columns.map((name) => (
                      <th key={name}>{name}</th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {value.rows.slice(0, maxShown).map((row, at) => (
                    <tr key={String(at)}>
                      {value.columns.map((name) => (
                        <td key={name} class={row[name] === null ? 'dim' : undefined}>
                          {row[name] ?? 'NULL'}
                        </td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
          )}
        </div>
        <aside>
          <Section title="Views">
            <ul class="views">
              {views.map(([name, columns]) => (
                <li key={name}>
                  <Action label={name} look="link" run={() => run(`SELECT * FROM "${name}" LIMIT 50`)} />
                  <p class="dim">{columns.join(', ')}</p>
                </li>
              ))}
            </ul>
          </Section>
        </aside>
      </div>
    </div>
  );
}
