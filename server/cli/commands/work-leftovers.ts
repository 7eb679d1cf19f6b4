// What attempts leave behind: claims whose processes were killed, worktrees and logs.

import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '../../../schemas/api/client.ts';
import { allItems } from '../../../schemas/api/client.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { toMs } from '../../../schemas/model/duration.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { limits } from '../../../schemas/model/limits.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { isReleased } from '../../../schemas/model/record.ts';
import { isOpen } from '../../../schemas/rules/queue.ts';
import { removeIfMerged, taskWorktrees } from '../../../watcher/git/task-worktrees.ts';
import { Marked } from '../../../watcher/system/family.ts';
import { attendanceOf, markOf } from '../../runtime/holders.ts';
import type { Invocation } from '../kit/invocation.ts';
import { stopGraceMs } from '../kit/supervise.ts';
import { logOf } from './attempt.ts';

const keptLogsMs = toMs('30d');

/** Ends the commands and claims of attempts that were killed outright. Says whether any of another `work` of this name still runs. */
export async function recoverAttempts(client: Client, stateDir: string): Promise<boolean> {
  const { actor: owner } = await client.whoami({});
  let isAnyLeft = false;
  for await (const record of allItems((cursor) => client.listRecords({ owner, cursor, limit: limits.pageItems }))) {
    const attendance = record.claim && existsSync(logOf(stateDir, record)) && (await attendanceOf(stateDir, record));
    isAnyLeft ||= attendance === 'present';
    if (attendance !== 'gone') continue;
    const { id, rev } = record;
    await new Marked(markOf(stateDir, record)).stop(stopGraceMs);
    const steps = [{ op: ledgerOps.takeover }, { op: 'release', args: { reason: 'Its attempt was killed.' } }];
    const released = await client
      .runCommands({ commands: [{ kind: 'request', id, if_rev: rev, steps }] })
      .catch(asRefusal);
    if (!(released instanceof Problem)) await client.project({ id });
  }
  return isAnyLeft;
}

/** Removes the worktrees of finished records whose work has been merged, and returns the others. */
export async function tidyWorktrees(run: Invocation): Promise<string[]> {
  const { rules } = await run.reader.getRules({});
  const kept: string[] = [];
  for (const [id, folder] of taskWorktrees(run.codeTree)) {
    const record = await run.reader.getRecord({ id }).catch(asRefusal);
    if (record instanceof Problem) continue;
    const isOver = isReleased(record) || !isOpen(typeNamed(rules, record.type), record);
    if (!(isOver && (await removeIfMerged(run.codeTree, id, folder)))) kept.push(folder);
  }
  return kept;
}

export function dropOldLogs(folder: string): void {
  for (const path of existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [])
    unlessThrown(() => statSync(path).mtimeMs < Date.now() - keptLogsMs && rmSync(path));
}
