import type { JSX } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import { href, type Route, route } from './data/route.ts';
import { remember } from './data/session.ts';
import { useSignal } from './data/signal.ts';
import { ledger, trouble, workspace } from './data/store.ts';
import { Action, Prompts } from './parts/prompts.tsx';
import { remedyButtons } from './parts/remedy.tsx';
import { langOf, Message } from './parts/text.tsx';
import { Inbox, waitingIn } from './views/inbox.tsx';
import { Jobs } from './views/jobs.tsx';
import { Notes } from './views/notes.tsx';
import { RecordPage } from './views/record.tsx';
import { Records } from './views/records.tsx';
import { Sql } from './views/sql.tsx';

const icons = {
  inbox: 'M3 12h5l1 3h6l1-3h5M3 12l3-7h12l3 7v7H3z',
  records: 'M4 4h4v16H4zM10 4h4v10h-4zM16 4h4v13h-4z',
  jobs: 'M20 12a8 8 0 1 1-3-6.200M20 4v4h-4M12 8v4l3 2',
  notes: 'M6 3h9l4 4v14H6zM9 11h7M9 15h7',
  sql: 'M5 7l5 5-5 5M13 18h6',
};

function View({ view, subject }: Route): JSX.Element | null {
  if (view === 'records') return <Records name={subject} />;
  if (view === 'record') return <RecordPage key={subject} id={subject} />;
  if (view === 'jobs') return <Jobs name={subject} />;
  if (view === 'notes') return <Notes path={subject} />;
  return view === 'sql' ? <Sql /> : <Inbox />;
}

export function applyTheme(theme = localStorage.getItem('gradline theme') ?? ''): void {
  document.documentElement.style.colorScheme = theme;
  localStorage.setItem('gradline theme', theme);
}

/** Back to the system's own, if that is the one that is wanted. */
function toggleTheme(): void {
  applyTheme(
    document.documentElement.style.colorScheme
      ? ''
      : matchMedia('(prefers-color-scheme: dark)').matches
        ? 'light'
        : 'dark',
  );
}

function searchOnSlash(event: KeyboardEvent): void {
  if (event.key !== '/' || !workspace.value || (event.target as HTMLElement).closest('input, textarea, select, dialog'))
    return;
  event.preventDefault();
  if (route.value.view !== 'notes') location.hash = href('notes');
  setTimeout(() => document.getElementById('search')?.focus(), 50);
}

function signOut(): void {
  remember(undefined);
  location.reload();
}

export function Shell({ actor, role }: OutputOf<'whoami'>): JSX.Element {
  const [here, known, files, away] = [useSignal(route), useSignal(ledger), useSignal(workspace), useSignal(trouble)];
  const waiting = useMemo(() => waitingIn(known).length, [known]) + (files?.notices.length ?? 0);
  const name = files?.root.split(/[/\\]/).at(-1) ?? 'ledger';
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ''}${name} · gradline`;
  }, [waiting, name]);
  useEffect(() => {
    addEventListener('keydown', searchOnSlash);
    return () => removeEventListener('keydown', searchOnSlash);
  }, []);
  const types = Object.keys(known.rules.types);
  const currentType =
    here.view === 'record' ? known.records.get(here.subject)?.type : here.view === 'records' && here.subject;
  const link = (view: keyof typeof icons, label: string, subject = '', count = 0): JSX.Element => (
    <a
      key={view + subject}
      href={href(view, subject)}
      aria-current={(subject ? currentType === subject : (here.view || 'inbox') === view) && 'page'}
    >
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d={icons[view]} />
      </svg>
      <span lang={langOf(label)}>{label}</span>
      {count > 0 && <span class="badge">{count}</span>}
    </a>
  );
  return (
    <div class="shell">
      <nav class="side" aria-label="Main">
        <div class="brand">
          <img src="icon.svg" alt="" /> <span lang={langOf(name)}>{name}</span>
        </div>
        {link('inbox', 'Inbox', '', waiting)}
        {types.length > 0 ? types.map((type) => link('records', type, type)) : link('records', 'Records')}
        {link('jobs', 'Jobs')}
        {files && link('notes', 'Notes')}
        {link('sql', 'SQL')}
        <footer>
          <div>
            <span class={`dot ${away ? 'bad' : 'good'}`} /> {away ? 'Disconnected' : 'Live'}
          </div>
          <div>{actor === role ? role : `${actor}, ${role}`}</div>
          <Action label="Light or dark" look="link" run={toggleTheme} />
          <Action label="Sign out" look="link" run={signOut} />
        </footer>
      </nav>
      <main key={here.view + here.subject}>
        {away && (
          <p class="banner" role="alert">
            <strong>Disconnected since {away.since.toLocaleTimeString()}.</strong>{' '}
            <Message text={`${away.problem.message} What you see may be out of date; it catches up by itself.`} />
          </p>
        )}
        <View {...here} />
      </main>
      <Prompts buttonsFor={remedyButtons} />
    </div>
  );
}
