// All that the package exports: a typed client, and the shapes of what it sends and receives.
import { type Client, type Credentials, createClient as clientOver } from './api/client.ts';
import { fetchTransport } from './api/fetch-transport.ts';

export { type CallName, type CallOptions, calls, type InputOf, type OutputOf } from './api/calls.ts';
export { allItems, type Client } from './api/client.ts';
export { type Job, jobSchema } from './builtin/job/state.ts';
export { type Proposal, proposalSchema } from './builtin/proposal/shapes.ts';
export { configSchema } from './model/config.ts';
export { eventSchema, type LedgerEvent } from './model/event.ts';
export { type Notice, noticeSchema } from './model/notice.ts';
export { Problem, type ProblemCode, problemSchema } from './model/problem.ts';
export { type LedgerRecord, recordSchema } from './model/record.ts';
export { type Remedy, remedySchema } from './model/remedy.ts';

export interface ClientOptions extends Pick<Credentials, 'token' | 'actor' | 'role'> {
  /** Where `gradline start` or `gradline serve` listens. */
  url: string;
}

/** A function for each call of the API. A refusal is thrown as a Problem. */
export function createClient({ url, ...credentials }: ClientOptions): Client {
  return clientOver(fetchTransport(url), credentials);
}
