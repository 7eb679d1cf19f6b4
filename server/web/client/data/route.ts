import { unlessThrown } from '../../../../schemas/model/failures.ts';
import { Signal } from './signal.ts';

export interface Route {
  view: string;
  subject: string;
  params: URLSearchParams;
}

function current(): Route {
  const [, view = '', subject = '', query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    view,
    subject: unlessThrown(() => decodeURIComponent(subject)) ?? subject,
    params: new URLSearchParams(query),
  };
}

export const route = new Signal(current());
addEventListener('hashchange', () => route.set(current()));

export function href(view: string, subject = '', params: Record<string, string | undefined> = {}): string {
  const query = String(
    new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1]))),
  );
  return `#/${view}${subject && `/${encodeURIComponent(subject).replaceAll('%2F', '/')}`}${query && `?${query}`}`;
}

/** Keeps a filter in the URL, so that it survives a reload, without a step in the history for each key pressed. */
export function setParam(name: string, value: string): void {
  const { view, subject, params } = route.value;
  history.replaceState(null, '', href(view, subject, { ...Object.fromEntries(params), [name]: value }));
  route.set(current());
}
