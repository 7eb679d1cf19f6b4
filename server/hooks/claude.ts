import { readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import type { Client } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { limits } from '../../schemas/model/limits.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../schemas/model/record.ts';
import { command } from '../../schemas/model/remedy.ts';
import { lanesOf, regimeOf } from '../../schemas/rules/lanes.ts';
import { findRoot, locate, type Place } from '../../watcher/place/place.ts';
import { textIn } from '../../watcher/system/encoding.ts';
import { realPath } from '../../watcher/system/read.ts';
import { isMarkdown, toWorkspacePath, yamlEnding } from '../../watcher/tree/paths.ts';
import { classify } from './classify.ts';

const hookInputSchema = z.object({
  hook_event_name: z.string().default('PreToolUse'),
  cwd: z.string().optional(),
  tool_name: z.string(),
  tool_input: z.record(z.string(), z.unknown()).default({}),
});
type HookInput = z.infer<typeof hookInputSchema>;

export interface ToolCall extends HookInput {
  cwd: string;
  /** The file that it would write, if it writes one. */
  file: string | undefined;
  /** Where to look for the workspace that judges it. Undefined if it is in none. */
  folder: string | undefined;
}

interface Decision {
  permissionDecision: 'allow' | 'ask' | 'deny';
  permissionDecisionReason: string;
}

export interface Judgement {
  decision?: Decision;
  /** The first part of the work that could not be done, and why. */
  lapse?: { what: string; problem: Problem };
}

const editSchema = z.object({ old_string: z.string(), new_string: z.string(), replace_all: z.boolean().optional() });

/** Reads the input of a hook that runs in this folder. Undefined for an event that is no tool call. */
export function readToolCall(text: string, hookFolder: string): ToolCall | undefined {
  const input = hookInputSchema.safeParse(unlessThrown(() => JSON.parse(text))).data;
  if (!input)
    throw new Problem('bad_request', "Its input is not a tool call in Claude Code's JSON.", command('setup', 'claude'));
  if (input.hook_event_name !== 'PreToolUse') return undefined;
  const cwd = realPath(resolve(hookFolder, input.cwd ?? '.'));
  const path = ['Edit', 'MultiEdit', 'Write'].includes(input.tool_name) ? input.tool_input.file_path : undefined;
  const file = typeof path === 'string' ? realPath(resolve(cwd, path)) : undefined;
  const folder = (file && findRoot(dirname(file))) ?? [cwd, hookFolder].find((one) => locate(one));
  return { ...input, cwd, file, folder };
}

/** The path of the note or record that a call would write, which only its own work tree can judge. */
export function guardedPathOf({ file }: ToolCall, { root }: Place): string | undefined {
  const path = file && toWorkspacePath(root, file);
  return path && isWorkspacePath(path) && (isMarkdown(path) || yamlEnding.test(path)) ? path : undefined;
}

/** What Claude Code reads from the hook. */
export function hookOutput(decision: Decision | undefined, systemMessage?: string): string {
  const hookSpecificOutput = decision && { hookEventName: 'PreToolUse', ...decision };
  return decision || systemMessage ? `${JSON.stringify({ hookSpecificOutput, systemMessage })}\n` : '';
}

/** The text that the call would leave in the file; undefined if the call will fail by itself. */
function resultOf({ tool_name, tool_input }: HookInput, file: string): string | undefined {
  if (tool_name === 'Write') return z.string().safeParse(tool_input.content).data;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats && (!stats.isFile() || stats.size > limits.parsedFileBytes)) return undefined;
  const present = stats ? textIn(readFileSync(file)) : '';
  const edits = z.array(editSchema).safeParse(tool_name === 'Edit' ? [tool_input] : tool_input.edits).data;
  if (!edits || present === undefined) return undefined;
  // The tool sees every line end as LF.
  const lf = (text: string): string => text.replaceAll('\r\n', '\n');
  let text = lf(present);
  for (const { old_string, new_string, replace_all } of edits) {
    if (!text.includes(lf(old_string))) return undefined;
    text = replace_all
      ? text.replaceAll(lf(old_string), () => lf(new_string))
      : text.replace(lf(old_string), () => lf(new_string));
  }
  return text;
}

async function objection(client: Client, place: Place, call: ToolCall): Promise<string | undefined> {
  const path = guardedPathOf(call, place);
  const content = path && resultOf(call, join(place.root, path));
  if (!path || content === undefined) return undefined;
  return (await client.preview({ path, content })).objection ?? undefined;
}

/**
 * Judges one of Claude Code's tool calls. With no objection there is no decision, since `allow` would skip the
 * user's own prompt; `allowsLow` opts into that for the calls that only read.
 */
export async function judgeToolCall(
  client: Client,
  place: Place,
  input: ToolCall,
  allowsLow: boolean,
): Promise<Judgement> {
  let lapse: Judgement['lapse'];
  // Whatever fails, the rest is done: a ledger that is away must not turn an `ask` into silence.
  const without =
    (what: string) =>
    (error: unknown): undefined => {
      lapse ??= { what, problem: toProblem(error) };
    };
  const [inForce, denial] = await Promise.all([
    client.getRules({}).catch(without('knows only the built-in lanes')),
    objection(client, place, input).catch(without('could not check this edit')),
  ]);
  const lanes = lanesOf(inForce?.rules ?? { types: {} });
  const found = classify(input.tool_name, input.tool_input, { lanes, cwd: input.cwd, stateDir: place.stateDir });
  const { policy } = regimeOf(lanes, found.lanes.keys());
  const [lane, cause] = [...found.lanes].find(([name]) => lanes.get(name)?.policy === policy) ?? [];
  const verdict = denial ? 'deny' : policy === 'approve' ? 'ask' : policy === 'run' && allowsLow ? 'allow' : undefined;
  const reason = denial ?? `gradline: this call is in the lane ${lane}, because ${cause}.`;
  if (denial || policy !== 'run') {
    const entry: Command = {
      kind: 'log_tool',
      tool: input.tool_name.slice(0, 200),
      summary: found.summary,
      lanes: [...found.lanes.keys()],
      verdict: verdict ?? 'pass',
    };
    await client.runCommands({ commands: [entry] }).catch(without('could not log this call'));
  }
  return { decision: verdict && { permissionDecision: verdict, permissionDecisionReason: reason }, lapse };
}
