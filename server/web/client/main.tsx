import './no-eval.ts';
import './styles/base.css';
import './styles/shell.css';
import './styles/page.css';
import './styles/lists.css';
import './styles/board.css';
import './styles/table.css';
import './styles/machine.css';
import './styles/prose.css';
import './styles/sql.css';
import './styles/prompts.css';
import './styles/narrow.css';
import { type JSX, render } from 'preact';
import { followLink, hasCredentials, remember } from './data/session.ts';
import { useSignal } from './data/signal.ts';
import { follow, me, trouble } from './data/store.ts';
import { Failure, Message } from './parts/text.tsx';
import { applyTheme, Shell } from './shell.tsx';

function SignIn({ wasRefused }: { wasRefused: boolean }): JSX.Element {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    remember({ token: String(new FormData(event.target as HTMLFormElement).get('token')).trim() });
    location.reload();
  };
  return (
    <form class="gate" onSubmit={submit}>
      <h1>
        <img src="icon.svg" alt="" /> gradline
      </h1>
      <p>
        <Message text="Open the link that `gradline start` printed, or give a token from `gradline token create`." />
      </p>
      {wasRefused && (
        <p class="failure" role="alert">
          That link or token is not known here, or no longer.
        </p>
      )}
      <input name="token" type="password" aria-label="Token" placeholder="Token" pattern="\s*[!-~]+\s*" required />
      <button type="submit" class="primary">
        Sign in
      </button>
    </form>
  );
}

function App({ isLinkStale }: { isLinkStale: boolean }): JSX.Element {
  const [who, away] = [useSignal(me), useSignal(trouble)];
  if (who === 'signed out') return <SignIn wasRefused={isLinkStale || hasCredentials()} />;
  return who ? (
    <Shell {...who} />
  ) : (
    <div class="gate">{away ? <Failure problem={away.problem} /> : <p class="dim">Loading…</p>}</div>
  );
}

applyTheme();
// A link that is pasted into an open tab changes only the fragment.
addEventListener('hashchange', () => location.hash.startsWith('#sign-in=') && location.reload());
const isLinkStale = await followLink();
follow();
render(<App isLinkStale={isLinkStale} />, document.body);
