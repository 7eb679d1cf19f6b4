import * as z from 'zod';
import type { Role } from '../model/caller.ts';
import { unlessThrown } from '../model/failures.ts';
import { limits } from '../model/limits.ts';
import { Problem } from '../model/problem.ts';
import { oneLine } from '../model/text.ts';

/** One call of the API. Routes, OpenAPI and the client all derive from these. */
export interface Call<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  method: 'GET' | 'POST';
  /** Each `:name` is a member of the input. The other members travel in the query or the JSON body. */
  path: string;
  /** The least role that may call it; `null` needs no token. */
  role: Role | null;
  summary: string;
  input: Input;
  output: Output;
  /** Answers 201 in place of 200. */
  creates?: boolean;
  maxBodyBytes?: number;
}

export type CallTable = Record<string, Call>;

export const headerNames = {
  actor: 'Gradline-Actor',
  role: 'Gradline-Role',
  via: 'Gradline-Via',
  workTree: 'Gradline-Work-Tree',
  idempotencyKey: 'Idempotency-Key',
  staleSince: 'Gradline-Stale-Since',
} as const;

export function pathParams(call: Call): string[] {
  return [...call.path.matchAll(/:(\w+)/g)].map((match) => match[1] ?? '');
}

const noInput = z.strictObject({});

type Declaration = Pick<Call, 'summary' | 'output'> & Partial<Omit<Call, 'method' | 'path'>>;

/** A call with its literal types. What its declaration says replaces what is usual. */
type Declared<Usual, Path, Given> = Readonly<Omit<Usual & { path: Path; input: typeof noInput }, keyof Given> & Given>;

const declaredKeys = ['role', 'summary', 'input', 'output', 'creates', 'maxBodyBytes'] as const;

/** A command makes one or two calls, and building the shapes of all would be a good part of its time. */
function declaring<const Usual extends Pick<Call, 'method' | 'role'>>(
  usual: Usual,
): <Path extends string, const Given extends Declaration>(
  path: Path,
  declare: () => Given,
) => Declared<Usual, Path, Given> {
  return (path, declare) => {
    let whole: Call | undefined;
    const read = (key: keyof Call) => (): unknown => {
      whole ??= { ...usual, path, input: noInput, ...declare() };
      return whole[key];
    };
    const members = declaredKeys.map((key) => [key, { get: read(key), enumerable: true }]);
    return Object.defineProperties({ method: usual.method, path }, Object.fromEntries(members)) as never;
  };
}

/** Declare a call. Unless it says otherwise it has no input, and a GET needs a reader and a POST a worker. */
export const get = declaring({ method: 'GET', role: 'reader' });
export const post = declaring({ method: 'POST', role: 'worker' });

export const queryFlag = z.union([z.boolean(), z.stringbool()]);
export const queryCount = z.coerce.number<number>().int().nonnegative();
/** An object, which a query has as JSON. */
export const queryObject = <Shape extends z.ZodType>(
  shape: Shape,
): z.ZodType<z.output<Shape>, z.input<Shape> | string> =>
  z.union([
    shape,
    z
      .string()
      .transform((text): unknown => unlessThrown(() => JSON.parse(text)))
      .pipe(shape),
  ]);
export const pageInput = {
  limit: z.coerce.number<number>().int().min(1).max(limits.pageItems).default(100),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'expected the `next` of an earlier page')
    .optional(),
};

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

/** The folder that a relative path is also tried from, as a path from the workspace's root. */
export const folderInput = z.string().optional();

export const describedAt = 'GET /v1/openapi.json describes each call.';

/** For the slips that a person makes in a form. The library's own words do for the rest. */
function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'too_small' && issue.origin === 'string' && issue.minimum === 1) return 'it cannot be empty';
  return issue.code === 'too_big' && issue.origin === 'string'
    ? `it can have up to ${issue.maximum} characters`
    : undefined;
}

/** What a call takes, or the problem with which it is refused. */
export function validInput<One extends Call>(call: One, given: unknown): z.output<One['input']> {
  const parsed = call.input.safeParse(given, { error: inPlainWords });
  if (parsed.success) return parsed.data as z.output<One['input']>;
  const issues = parsed.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message));
  const code = call.method === 'POST' ? 'invalid_value' : 'bad_request';
  throw new Problem(code, `${oneLine(issues.join('; '), 500)}.`, describedAt, { call: call.path });
}
