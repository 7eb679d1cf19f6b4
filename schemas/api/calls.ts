import * as z from 'zod';
import type { Caller } from '../model/caller.ts';
import { adoptionCalls } from './adoption-calls.ts';
import { type CallTable, get } from './call.ts';
import { editorCalls } from './editor-calls.ts';
import { hookCalls } from './hook-calls.ts';
import { jobCalls } from './job-calls.ts';
import { knowledgeCalls } from './knowledge-calls.ts';
import { ledgerCalls } from './ledger-calls.ts';
import { memoryCalls } from './memory-calls.ts';
import { pageCalls } from './page-calls.ts';
import { proposalCalls } from './proposal-calls.ts';
import { recordFileCalls } from './record-file-calls.ts';
import { sharingCalls } from './sharing-calls.ts';
import { workspaceCalls } from './workspace-calls.ts';

export const publicCalls = {
  health: get('/v1/health', () => ({
    role: null,
    summary: 'Whether the server is up, and which one it is',
    output: z.object({ status: z.literal('ok'), version: z.string(), workspace: z.string(), instance: z.string() }),
  })),
  ready: get('/v1/ready', () => ({
    role: null,
    summary: 'Answers 503 while the database is away, or the server is shutting down',
    output: z.object({ status: z.literal('ready') }),
  })),
  openapi: get('/v1/openapi.json', () => ({
    role: null,
    summary: 'This description',
    output: z.record(z.string(), z.unknown()),
  })),
} as const satisfies CallTable;

/** The calls of each service. `serve` has the ledger's alone. */
export const callTables = {
  ledger: ledgerCalls,
  workspace: workspaceCalls,
  recordFiles: recordFileCalls,
  knowledge: knowledgeCalls,
  jobs: jobCalls,
  proposals: proposalCalls,
  memory: memoryCalls,
  pages: pageCalls,
  editor: editorCalls,
  adoption: adoptionCalls,
  sharing: sharingCalls,
  hooks: hookCalls,
};

export const calls = {
  ...publicCalls,
  ...ledgerCalls,
  ...workspaceCalls,
  ...recordFileCalls,
  ...knowledgeCalls,
  ...jobCalls,
  ...proposalCalls,
  ...memoryCalls,
  ...pageCalls,
  ...editorCalls,
  ...adoptionCalls,
  ...sharingCalls,
  ...hookCalls,
};
export type CallName = keyof typeof calls;
export type InputOf<Name extends CallName> = z.output<(typeof calls)[Name]['input']>;
export type OutputOf<Name extends CallName> = z.output<(typeof calls)[Name]['output']>;

export interface CallOptions {
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export interface CallContext extends CallOptions {
  caller: Caller;
  /** The work tree that the caller says it is in. It counts only if it is one of the same clone. */
  workTree?: string;
}

/** A service: one handler for each call in its table. */
export type Service<Table> = {
  [Name in keyof Table & CallName]: (input: InputOf<Name>, context: CallContext) => Promise<OutputOf<Name>>;
};
export type LedgerService = Service<typeof ledgerCalls>;
export type WorkspaceService = Service<typeof workspaceCalls>;

/** Each service is opened when a call first needs it. */
export type Services = { [Name in keyof typeof callTables]: () => Promise<Service<(typeof callTables)[Name]>> };
