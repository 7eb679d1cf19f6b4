import { byText } from '../../tree/paths.ts';
import { type CatalogLine, plain } from './lines.ts';

/** A line with what paging needs to know of it. */
export interface Sized extends Omit<CatalogLine, 'section'> {
  /** With room for the subheading that it may bring. */
  bytes: number;
  /** Follows from the key alone. Pages break where it is lowest. */
  weight: number;
  /** No two lines ever made have the same, so a sum of them shows whether a page has changed. */
  serial: number;
}

let serial = 0;

/** FNV-1a, mixed once more so that keys which differ only at their end spread out. */
function weightOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 0;
}

export function sized({ group, key, label, text }: Omit<CatalogLine, 'section'>): Sized {
  return {
    group,
    key,
    label,
    text,
    bytes: Buffer.byteLength(text + group) + (group ? 8 + group.length : 1),
    weight: weightOf(key),
    serial: ++serial,
  };
}

export const bytesOf = (lines: readonly Sized[]): number => lines.reduce((sum, { bytes }) => sum + bytes, 0);

export const groupKeyOf = (line: Sized | undefined): string => line?.key.slice(0, line.key.indexOf('\0')) ?? '\0';

/** Lines as Markdown, with a subheading wherever the group changes. */
export function renderLines(lines: readonly Sized[], level: string): string {
  const heading = (line: Sized, at: number): string =>
    line.group && groupKeyOf(line) !== groupKeyOf(lines[at - 1])
      ? `${at > 0 ? '\n' : ''}${level} ${plain(line.group)}\n\n`
      : '';
  return lines.map((line, at) => `${heading(line, at)}${line.text}\n`).join('');
}

/**
 * Cuts lines into runs of at most `maxBytes`. A run that is too long is cut before the lightest line of its middle
 * half. That depends only on the lines, so every clone cuts alike, and a new line seldom moves any cut but its own.
 */
export function paginate<Line extends Sized>(lines: readonly Line[], maxBytes: number): (readonly Line[])[] {
  if (lines.length === 0) return [];
  if (lines.length === 1 || bytesOf(lines) <= maxBytes) return [lines];
  const weightAt = (at: number): number => lines[at]?.weight ?? 0;
  const margin = Math.max(1, Math.floor(lines.length / 4));
  let cut = margin;
  for (let at = margin; at <= lines.length - margin; at++) if (weightAt(at) < weightAt(cut)) cut = at;
  return [...paginate(lines.slice(0, cut), maxBytes), ...paginate(lines.slice(cut), maxBytes)];
}

/** The sorted lines of one section of the catalog. */
export class Section {
  private readonly byId = new Map<number | string, Sized>();
  /** In order, but for those added since `lines` was last read. So sorting it again is quick. */
  private held: Sized[] = [];
  private readonly replaced = new Set<Sized>();
  /** Goes up with every change. */
  version = 0;

  set(id: number | string, line: CatalogLine | undefined): void {
    const old = this.byId.get(id);
    if (old?.text === line?.text && old?.key === line?.key && old?.group === line?.group) return;
    const next = line && sized(line);
    this.version++;
    if (next) this.byId.set(id, next);
    else this.byId.delete(id);
    if (old) this.replaced.add(old);
    if (next) this.held.push(next);
  }

  get isEmpty(): boolean {
    return this.byId.size === 0;
  }

  get lines(): readonly Sized[] {
    this.held = this.held.filter((line) => !this.replaced.has(line)).sort((a, b) => byText(a.key, b.key));
    this.replaced.clear();
    return this.held;
  }
}
