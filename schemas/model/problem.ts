import * as z from 'zod';
import { inShell, type Phrase, type Remedy, remedyOf, remedySchema, say, soleAction } from './remedy.ts';
import { systemFaultOf } from './system-faults.ts';

/** Each code's HTTP status and the CLI's exit status for it. */
export const outcomes = {
  bad_request: [400, 2],
  unauthorized: [401, 1],
  forbidden: [403, 1],
  needs_approval: [403, 3],
  not_found: [404, 1],
  nothing_ready: [404, 5],
  job_running: [409, 5],
  job_stopped: [409, 5],
  needs_checkpoint: [409, 1],
  goal_not_met: [409, 1],
  in_doubt: [409, 1],
  ambiguous_ref: [409, 1],
  already_exists: [409, 1],
  blocked: [409, 1],
  illegal_transition: [409, 1],
  not_holder: [409, 1],
  stale_revision: [409, 1],
  rules_conflict: [409, 1],
  conflict: [409, 1],
  checks_failed: [409, 1],
  too_large: [413, 1],
  unsupported_media_type: [415, 2],
  invalid_value: [422, 1],
  invalid_config: [422, 1],
  over_budget: [422, 1],
  unknown_operation: [422, 1],
  unreadable: [422, 1],
  idempotency_mismatch: [422, 1],
  query_timeout: [422, 1],
  internal: [500, 4],
  no_workspace: [503, 4],
  no_ledger: [503, 4],
  corrupt_ledger: [503, 4],
  ledger_rewound: [503, 4],
  git_failed: [503, 4],
  unavailable: [503, 4],
  unwritable: [507, 4],
} as const;

export type ProblemCode = keyof typeof outcomes;

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    detail: z.string(),
    code: z.enum(Object.keys(outcomes) as [ProblemCode]).catch('internal'),
    hint: z.string(),
    remedy: remedySchema.optional().catch(undefined),
    record: z.string().optional(),
    approval: z.string().optional(),
    field: z.string().optional(),
    call: z.string().optional().describe('The route whose input was malformed'),
    line: z.int().optional(),
    column: z.int().optional(),
    entries: z.array(z.string()).optional().describe('Memory entries to merge, or records that are in the way'),
  })
  .meta({ id: 'Problem', description: 'RFC 9457 problem details' });

export type ProblemJson = z.infer<typeof problemSchema>;
export type ProblemSubject = Pick<
  ProblemJson,
  'record' | 'approval' | 'field' | 'call' | 'line' | 'column' | 'entries'
>;

/** The one error type: what went wrong (`message`), and the way out as text (`hint`) and as data (`remedy`). */
export class Problem extends Error {
  readonly hint: string;
  readonly remedy: Remedy | undefined;

  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly wayOut: Phrase,
    readonly subject: ProblemSubject = {},
  ) {
    super(detail);
    this.hint = inShell(wayOut);
    this.remedy = remedyOf(wayOut);
  }

  static fromJson(json: ProblemJson): Problem {
    const { code, detail, hint, remedy, record, approval, field, call, line, column, entries } = json;
    return new Problem(code, detail, remedy?.parts ?? hint, { record, approval, field, call, line, column, entries });
  }

  /** The cause and the way out, to stand inside another text. */
  get sentence(): Phrase {
    const action = soleAction(this.wayOut);
    return say`${this.message} ${action ? [{ ...action, verb: 'Try' }, '.'] : this.wayOut}`;
  }

  get status(): number {
    return outcomes[this.code][0];
  }

  get exitStatus(): number {
    return outcomes[this.code][1];
  }

  /** True when the answer is "no", as opposed to "could not find out". */
  get isRefusal(): boolean {
    return this.status < 500;
  }

  toJSON(): ProblemJson {
    const { code, status, message: detail, hint, remedy } = this;
    const title = code.replaceAll('_', ' ');
    return { type: `urn:gradline:problem:${code}`, title, status, detail, code, hint, remedy, ...this.subject };
  }
}

/** Any thrown value as a Problem, with a hint for the system errors that have one. */
export function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  const message = error instanceof Error ? error.message : String(error);
  const known = systemFaultOf(error);
  const problem = known
    ? new Problem(known.code, `${known.cause} (${message}).`, known.wayOut)
    : new Problem('internal', message, 'This is a fault in gradline. GRADLINE_DEBUG=1 prints the details to report.');
  problem.cause = error;
  return problem;
}

/** Runs `work`, and returns a refusal in place of throwing it. */
export function attempt<T>(work: () => T): T | Problem {
  try {
    return work();
  } catch (error) {
    return asRefusal(error);
  }
}

/** For `catch`: hands back a refusal and throws anything else again. */
export function asRefusal(error: unknown): Problem {
  if (error instanceof Problem && error.isRefusal) return error;
  throw error;
}

/** For `catch`: hands back any Problem, also one that says "could not find out", and throws a fault again. */
export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  throw error;
}

export function idempotencyMismatch(): Problem {
  const detail = 'This Idempotency-Key was used before, for another request.';
  return new Problem(
    'idempotency_mismatch',
    detail,
    'Use a new key for each request, and the same key only to retry it.',
  );
}
