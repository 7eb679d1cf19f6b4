import { builtinType } from '../../model/type.ts';
import type { Builtin } from '../../rules/builtin.ts';
import { type Facts, loadProposal } from './facts.ts';
import { propose, reduceProposal } from './reducer.ts';
import { proposalType } from './shapes.ts';

/** The record says who, whether and when. What is staged, and why, is sealed beside the ledger. */
export const proposal: Builtin<Facts, typeof propose> = {
  name: proposalType,
  definition: builtinType({
    states: ['open', 'accepted', 'rejected', 'dropped'],
    fields: {
      maker: { type: 'string', fixed: true },
      version: { type: 'integer' },
      needs_person: { type: 'boolean' },
      checks: { type: 'enum', values: ['passed', 'failed'] },
      checker: { type: 'string' },
      rationale: { type: 'string' },
      reason: { type: 'string' },
      seal: { type: 'string' },
      results: { type: 'string' },
      applied: { type: 'string' },
    },
    operations: {
      accept: { from: ['open'], to: 'accepted' },
      reject: { from: ['open'], to: 'rejected' },
      drop: { from: ['open'], to: 'dropped' },
    },
  }),
  load: loadProposal,
  reduce: reduceProposal,
  commands: [propose],
  hasPrivateArgs: true,
  sealedFields: ['seal', 'results'],
  waitsIn: 'open',
  onRules: 'reassess',
  // The names under which it is sealed mean nothing to a reader.
  logs: ['version', 'checks'],
};
