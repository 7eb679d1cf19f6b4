// How a raw note says where it came from, and how a page cites that by its address.
import { lineCounter } from '../formats/lines.ts';
import { percentDecoded } from './resolve.ts';

export const sourceKeys = {
  source: 'source',
  /** The SHA-256 of what `ingest` was given. */
  hash: 'source_hash',
  charset: 'source_charset',
  /** In a compiled page: the sources that it is still behind, whatever has been edited since. */
  toReview: 'sources_to_review',
  reviewed: 'sources_reviewed',
} as const;

export const isWebAddress = (text: string): boolean => /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);

/** What a source is compared by. The spellings of one page's address are the same. */
export function sourceKeyOf(source: string): string {
  if (!isWebAddress(source)) return source.normalize('NFC');
  const { host, pathname, searchParams, hash } = new URL(source);
  const query = [...searchParams].filter(([name]) => !name.startsWith('utm_')).map((pair) => pair.join('='));
  // In some sites the fragment is the page.
  const route = /^#!?\//.test(hash) ? hash : '';
  return `//${host.replace(/^www\./, '')}${percentDecoded(pathname).replace(/\/$/, '')}?${query.join('&')}${route}`;
}

const address = /https?:\/\/(?:[^\s<>"`()[\]，。；、！？）」]|\([^\s()]*\)){1,2000}/gi;

/** The web addresses in a text, each with the first line that has it. */
export function addressesIn(text: string): Map<string, number> {
  const found = new Map<string, number>();
  const lineOf = lineCounter(text);
  for (const { 0: spelled, index } of text.matchAll(address)) {
    const key = sourceKeyOf(spelled.replace(/[.,;:!?'*_]+$/, ''));
    if (key.startsWith('//') && !found.has(key)) found.set(key, lineOf(index));
  }
  return found;
}
