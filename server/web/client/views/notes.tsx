import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { snippetParts } from '../../../../schemas/api/knowledge-calls.ts';
import { foldCase } from '../../../../schemas/model/text.ts';
import { href, route, setParam } from '../data/route.ts';
import { api } from '../data/session.ts';
import { useSignal } from '../data/signal.ts';
import { workspace } from '../data/store.ts';
import { useLoaded } from '../parts/loading.ts';
import { elements, Prose, textOf } from '../parts/prose.tsx';
import { Empty, Facts, Failure, langOf, Section } from '../parts/text.tsx';
import { Graph } from './graph.tsx';

const typingPauseMs = 60;

function Hit({ path, title, heading, snippet, matches }: OutputOf<'search'>['items'][number]): JSX.Element {
  const parts = snippetParts({ snippet, matches }).map((part, at) =>
    at % 2 ? <mark key={String(at)}>{part}</mark> : part,
  );
  return (
    <li lang={langOf(title + snippet)}>
      <a href={href('notes', path)}>{title}</a>
      {heading && heading !== title && ` › ${heading}`} <span class="dim">{path}</span>
      <p>{parts}</p>
    </li>
  );
}

function Hits({ typed }: { typed: string }): JSX.Element | null {
  const files = useSignal(workspace);
  // The last word is still being typed.
  const text = typed.replace(/(?<=[a-z0-9])$/i, '*');
  const { value, problem } = useLoaded(
    'search',
    `${text} ${files?.count}`,
    () => api().search({ text, limit: 30 }),
    typingPauseMs,
  );
  if (problem) return <Failure problem={problem} />;
  const hits = value && [...value.items, ...value.nearest];
  if (hits?.length === 0) return <Empty title="Nothing matches">No note has any of these words.</Empty>;
  return (
    <ul class="hits">
      {hits?.map((hit) => (
        <Hit key={hit.path} {...hit} />
      ))}
    </ul>
  );
}

function scrollTo(anchor: string): void {
  const bare = (text: string): string => foldCase(text).replace(/[\s\p{P}]/gu, '');
  const isIt = ({ textContent }: Element): boolean =>
    anchor.startsWith('^')
      ? Boolean(textContent?.trimEnd().endsWith(anchor))
      : bare(textContent ?? '') === bare(anchor.split('#').at(-1) ?? '');
  [...document.querySelectorAll(`.prose :is(${anchor.startsWith('^') ? 'p, li' : 'h1, h2, h3, h4, h5, h6'})`)]
    .find(isIt)
    ?.scrollIntoView();
}

function Page({ path, anchor }: { path: string; anchor: string | null }): JSX.Element | null {
  const { value: page, problem } = useLoaded(path, useSignal(workspace)?.count, () =>
    api().page({ path: path || undefined }),
  );
  const shown = page?.path;
  useEffect(() => {
    if (shown && anchor) scrollTo(anchor);
  }, [shown, anchor]);
  if (problem)
    return path ? (
      <Failure problem={problem} />
    ) : (
      <Empty title="No catalog yet">
        It lists the notes as soon as there is one. Save a Markdown file in the workspace.
      </Empty>
    );
  if (!page) return null;
  const { title, body, properties, backlinks, graph, record } = page;
  return (
    <div class="split">
      <article>
        <div class="crumb">
          {page.path} {record && <a href={href('record', record)}>Its record</a>}
        </div>
        <h1 lang={langOf(title)}>{title}</h1>
        <Prose body={body} title={title} />
      </article>
      <aside>
        <Facts rows={properties.map(([name, value]) => [name, textOf(value) && elements(value)])} />
        {graph.nodes.length > 1 && (
          <Section title="Around it">
            <Graph {...graph} />
          </Section>
        )}
        {graph.nodes.length > 0 && (
          <Section title="Backlinks" count={backlinks.length}>
            {backlinks.length === 0 && <p class="dim">No note links here.</p>}
            <ul class="rows">
              {backlinks.map((from) => (
                <li key={from.path}>
                  <a href={href('notes', from.path)} lang={langOf(from.title)}>
                    {from.title}
                  </a>
                </li>
              ))}
            </ul>
          </Section>
        )}
      </aside>
    </div>
  );
}

export function Notes({ path }: { path: string }): JSX.Element {
  const { params } = useSignal(route);
  const typed = params.get('q') ?? '';
  // While an input method composes, the box holds letters that are no query yet.
  const [composing, setComposing] = useState<string>();
  const onInput = (event: Event): void => {
    const { value } = event.currentTarget as HTMLInputElement;
    const { isComposing } = event as InputEvent;
    setComposing(isComposing ? value : undefined);
    if (!isComposing) setParam('q', value);
  };
  return (
    <div class="page">
      <input
        id="search"
        type="search"
        aria-label="Search the notes"
        placeholder="Search the notes  /"
        value={composing ?? typed}
        onInput={onInput}
        onCompositionEnd={onInput}
      />
      {typed.trim() ? <Hits typed={typed} /> : <Page path={path} anchor={params.get('at')} />}
    </div>
  );
}
