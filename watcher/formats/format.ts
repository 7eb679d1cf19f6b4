import type { Fault } from '../../schemas/model/notice.ts';
import type { Scalar, Value } from '../../schemas/model/type.ts';

/** What a file says under one key. Scalars are text as typed, so `007` stays `007` until a field gives it a type. */
export interface Cell {
  raw: unknown;
  line: number;
  /** Where the value begins, counted from 1. */
  column?: number;
}

/** The text of a `do:` line. */
export interface Asked {
  text: string;
  line: number;
}

/** What the guard sees of a file. */
export interface Reading {
  stamp: { id: string | undefined; rev: string | undefined; line: number };
  request: Asked | undefined;
  notice: string | undefined;
  title: string | undefined;
  /** Keys match in any case. */
  cell(key: string): Cell | undefined;
  /** The file's own keys, as it spells them. */
  keys?(): string[];
  /** What stands in the way of trusting and writing these keys and gradline's own. The first is the one that crosses the line; `id` is the record whose file this is. */
  fault(keys: Iterable<string>, id?: string): Fault | undefined;
}

/** One of a list's values, or a small map that holds it. */
export type Item = Scalar | Readonly<Record<string, unknown>>;
export type Written = Value | Item[];

export const itemsIn = (value: Written): Item[] => (value === null ? [] : Array.isArray(value) ? value : [value]);

/** What an item is compared by. */
export const textOfItem = (item: unknown): string => (typeof item === 'object' ? JSON.stringify(item) : String(item));

/** New values by key; an empty one removes its key. */
export type Patch = ReadonlyMap<string, Written>;

/** A way of keeping governed values in a file. */
export interface Format {
  read(text: string): Reading;
  /** Changes the bytes that the patch needs changed, and no others. */
  splice(text: string, patch: Patch): string;
  /** Gives these keys the very lines that they have in `donor`, another version of the file. */
  transplant(text: string, donor: string, keys: readonly string[]): string;
}
