import type * as z from 'zod';
import type { calls } from '../../../schemas/api/calls.ts';
import type { Change } from '../../../schemas/api/proposal-calls.ts';
import { subjectOf } from '../../../schemas/api/subject.ts';
import {
  changeTo,
  isSentBack,
  type Proposal,
  proposalFieldsSchema,
  proposalType,
} from '../../../schemas/builtin/proposal/shapes.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { oneLine, quoted } from '../../../schemas/model/text.ts';
import { parseRequest, splitRef } from '../../../schemas/rules/request.ts';
import { readInput, readJsonList } from '../kit/input.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, printPage } from '../kit/pages.ts';
import { paint, safe, table } from '../kit/terminal.ts';

interface StagingOptions {
  write?: string[];
  move?: string[];
  delete?: string[];
  do?: string[];
  changes?: string;
  base?: string;
  lane?: string[];
  check: boolean;
}

function halves(pair: string, form: string): [string, string] {
  // A name may have an equals sign of its own, but hardly just after an extension.
  const at = pair.search(/(?<=\.\w+)=/) > 0 ? pair.search(/(?<=\.\w+)=/) : pair.indexOf('=');
  if (at > 0) return [pair.slice(0, at), pair.slice(at + 1)];
  throw new Problem('bad_request', `${quoted(pair)} is not ${form}.`, command('propose', '--help'));
}

/** Moves come first and deletions last, so that a write can name a file where it will be. */
async function staged(
  run: Invocation,
  options: StagingOptions,
): Promise<Omit<z.input<typeof calls.propose.input>, 'goal' | 'rationale'>> {
  const example = '[{"op": "write", "path": "compiled/a.md", "text": "…"}]';
  const changes =
    options.changes === undefined ? [] : ((await readJsonList(run, options.changes, example)) as Change[]);
  for (const [path, to] of options.move?.map((pair) => halves(pair, 'FROM=TO')) ?? [])
    changes.push({ op: 'move', path, to });
  for (const [path, file] of options.write?.map((pair) => halves(pair, 'PATH=FILE')) ?? [])
    changes.push({ op: 'write', path, text: (await readInput(run, file)).toString('base64'), encoding: 'base64' });
  for (const path of options.delete ?? []) changes.push({ op: 'delete', path });
  const { folder } = run;
  const ops = [];
  for (const request of options.do ?? []) {
    const [id, rest] = splitRef(request);
    const { record, type } = (await subjectOf(run.client, { ref: id, folder })) ?? {};
    const token = record?.claim ? run.claimTokens.for(record) : undefined;
    ops.push(...parseRequest(rest, type).steps.map((step) => ({ id, ...step, token })));
  }
  return { changes, ops, folder, base: options.base, lanes: options.lane, check: options.check };
}

function diffLines({ files, ops }: Proposal): string[] {
  const colours = { '+': 'green', '-': 'red', '@': 'dim' } as const;
  const painted = (line: string): string => {
    const colour = colours[line.charAt(0) as keyof typeof colours];
    const text = safe(line.replaceAll('\t', '    '));
    return colour ? paint(colour, text) : text;
  };
  const fileLines = (file: Proposal['files'][number]): string[] => {
    const [kind, names] = changeTo(file);
    const heading = paint('bold', safe(oneLine(`${kind} ${names.join(' to ')}`)));
    return ['', heading, ...(file.diff === '' ? [] : file.diff.split('\n').map(painted))];
  };
  return [
    ...files.flatMap(fileLines),
    ...(ops.length > 0 ? [''] : []),
    ...ops.map(({ id, op, args }) =>
      paint('bold', safe(`${op} ${id}${Object.keys(args).length > 0 ? ` ${JSON.stringify(args)}` : ''}`)),
    ),
  ];
}

function describe(run: Invocation, proposal: Proposal, withDiff: boolean): string {
  const { id, goal, status, version, maker, checker, needs_person, results, rationale, reason } = proposal;
  const isOpen = status === 'open';
  const facts = [
    status,
    `version ${version}`,
    `by ${maker}`,
    checker && `${isOpen ? 'sent back' : 'checked'} by ${checker}`,
    isOpen && needs_person && 'needs a person',
  ];
  const checks = results.flatMap(({ name, passed, output }) => [
    `${passed ? paint('green', 'passed') : paint('red', 'failed')}  ${safe(name)}`,
    ...(passed ? [] : output.split('\n').map((line) => `        ${safe(line.replaceAll('\t', '    '))}`)),
  ]);
  return [
    `${paint('bold', id)}: ${safe(oneLine(goal))}`,
    safe(facts.filter(Boolean).join(', ')),
    ...(rationale === null ? [] : [safe(`Rationale: ${rationale}`)]),
    ...(reason === null ? [] : [safe(`Reason: ${reason}`)]),
    ...(withDiff ? [...diffLines(proposal), ''] : []),
    ...(isOpen && checks.length === 0
      ? [run.words(say`Not checked yet: run ${command('proposal', 'check', id)}.`)]
      : isOpen || withDiff
        ? checks
        : []),
  ].join('\n');
}

function print(run: Invocation, proposal: Proposal, withDiff = false): Promise<void> {
  return run.print(proposal, () => describe(run, proposal, withDiff));
}

export async function propose(
  run: Invocation,
  goal: string,
  options: StagingOptions & { rationale: string },
): Promise<void> {
  await print(run, await run.client.propose({ goal, rationale: options.rationale, ...(await staged(run, options)) }));
}

export async function amend(
  run: Invocation,
  id: string,
  options: StagingOptions & { goal?: string; rationale?: string; unstage?: string[]; rebase?: boolean },
): Promise<void> {
  const { goal, rationale, unstage, rebase } = options;
  await print(
    run,
    await run.client.amendProposal({ id, goal, rationale, unstage, rebase, ...(await staged(run, options)) }),
  );
}

export async function list(run: Invocation, options: PageOptions & { status: string }): Promise<void> {
  const page = await fetchPage(options, (input) =>
    run.reader.listRecords({ ...input, type: proposalType, status: options.status }),
  );
  const rows = page.items.map((record) => {
    const { id, title, fields } = record;
    const { maker, checks, needs_person, reason } = proposalFieldsSchema.parse(fields);
    return [
      id,
      maker,
      checks ?? 'not run',
      needs_person ? 'a person' : 'anyone else',
      isSentBack(record) ? `${title} (sent back: ${reason})` : title,
    ];
  });
  await printPage(run, page, `None is ${options.status}.`, () =>
    table(['ID', 'MAKER', 'CHECKS', 'CHECKER', 'GOAL'], rows),
  );
}

export async function show(run: Invocation, id: string): Promise<void> {
  await print(run, await run.client.showProposal({ id }), true);
}

export async function check(run: Invocation, id: string): Promise<void> {
  const proposal = await run.client.checkProposal({ id });
  if (proposal.checks !== 'passed') run.exitStatus = 1;
  await print(run, proposal);
}

export async function accept(
  run: Invocation,
  id: string,
  { reason, ifVersion }: { reason?: string; ifVersion?: number },
): Promise<void> {
  await print(run, await run.client.acceptProposal({ id, reason, if_version: ifVersion }));
}

const closing =
  (op: 'reject' | 'return' | 'drop') =>
  async (run: Invocation, ref: string, { reason }: { reason?: string }): Promise<void> => {
    const { id } = await run.client.getProposal({ id: ref });
    await run.client.operate({ id, op, args: { reason } });
    await print(run, await run.client.getProposal({ id }));
  };
export const reject = closing('reject');
export const sendBack = closing('return');
export const drop = closing('drop');
