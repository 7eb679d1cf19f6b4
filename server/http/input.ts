import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { except } from 'hono/combine';
import { type Call, describedAt, validInput } from '../../schemas/api/call.ts';
import { hasInfinity, nestsDeeperThan } from '../../schemas/model/json.ts';
import { formatBytes, limits } from '../../schemas/model/limits.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { oneLine } from '../../schemas/model/text.ts';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Refuses a body over the call's limit, without reading the rest of it. */
export function limitBody({ maxBodyBytes: maxSize = limits.requestBytes }: Call): MiddlewareHandler {
  const onError = (): never => {
    throw new Problem(
      'too_large',
      `The request body is over the limit of ${formatBytes(maxSize)}.`,
      'Send less at a time.',
    );
  };
  // Node holds a body to its declared length. One that is short enough need not be made a stream, as bodyLimit would.
  return except((c) => Number(c.req.header('Content-Length')) <= maxSize, bodyLimit({ maxSize, onError }));
}

async function readBody(c: Context): Promise<object> {
  const bytes = await c.req.arrayBuffer();
  if (bytes.byteLength === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(c.req.header('Content-Type') ?? '')) {
    throw new Problem('unsupported_media_type', 'The body must be JSON.', 'Send `Content-Type: application/json`.');
  }
  let body: unknown;
  try {
    body = JSON.parse(utf8.decode(bytes));
  } catch (error) {
    throw new Problem(
      'bad_request',
      `The body is not JSON: ${oneLine((error as Error).message, 200)}`,
      'Send JSON in UTF-8.',
    );
  }
  if (typeof body !== 'object' || body === null || Array.isArray(body)) {
    throw new Problem('bad_request', 'The body is not a JSON object.', describedAt);
  }
  if (nestsDeeperThan(body, limits.nestingDepth)) {
    throw new Problem('too_large', `The body nests deeper than the limit of ${limits.nestingDepth}.`, 'Flatten it.');
  }
  if (hasInfinity(body))
    throw new Problem('invalid_value', 'A number in the body is too large.', 'Keep it below 1e308.');
  return body;
}

/** A call's validated input, from its path and its query or body. */
export async function readInput(c: Context, call: Call): Promise<unknown> {
  const given = call.method === 'POST' ? await readBody(c) : c.req.query();
  return validInput(call, { ...given, ...c.req.param() });
}
