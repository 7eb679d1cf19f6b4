import { randomBytes } from 'node:crypto';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { gitUser } from '../../watcher/git/identity.ts';
import { readGitConfig } from '../../watcher/git/program.ts';
import { writeEditorSchema } from '../../watcher/init/editor-schema.ts';
import { Watcher } from '../../watcher/loop/watcher.ts';
import { watchLock } from '../../watcher/place/locks.ts';
import { isStillThere, type Place } from '../../watcher/place/place.ts';
import { movedOrDeleted, type ProcessLock } from '../../watcher/system/lock.ts';
import { requireWritable } from '../../watcher/system/read-only.ts';
import type { Report } from '../../watcher/system/report.ts';
import { keepBackingUp } from '../admin/backups.ts';
import { listen } from '../http/listen.ts';
import { localTokens } from '../ledger/tokens.ts';
import { mountDashboard } from '../web/dashboard.ts';
import { Assembly } from './assembly.ts';
import { followHooks } from './event-hooks.ts';
import { announce, findRunning } from './running.ts';

export const defaultPort = 4727;
const lookEveryMs = 1000;

export interface Started {
  url: string;
  /** The link that opens the dashboard. */
  dashboard: string;
  stop(): Promise<void>;
}

async function requireAlone(lock: ProcessLock, place: Place): Promise<void> {
  if (await lock.acquire(1000)) return;
  const other = await findRunning(place);
  // One that was started before the folder moved is about to notice, and end.
  if (!other && (await lock.acquire(3 * lookEveryMs))) return;
  const { holder } = lock;
  const where = `${other ? `, at ${other.url}` : ''}${holder || other ? ` (process ${other?.pid ?? holder})` : ''}`;
  const detail = `gradline is already watching ${place.root}${where}. ${other?.silence?.message ?? ''}`;
  const hint = other?.service
    ? say`That is its login service. ${asMaintainer(command('dashboard'))} prints the link to its dashboard, and ${command('setup', 'service', '--remove')} stops it.`
    : 'Use that one, or stop it first.';
  throw new Problem('unavailable', detail.trimEnd(), other?.silence?.wayOut ?? hint);
}

/**
 * Runs the watcher and the API of a work tree, and resolves after the first pass. A port that was asked for must be
 * free; the default gives way to any that is. `lost` resolves if the workspace is moved or deleted, and it must then stop.
 */
export async function start(
  place: Place,
  { port, isService = false }: { port?: number; isService?: boolean },
  report: Report,
): Promise<Started & { lost: Promise<Problem> }> {
  const undo: (() => unknown)[] = [];
  const stop = async (): Promise<void> => {
    const step = undo.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await stop();
    }
  };
  const lock = watchLock(place);
  const isInPlace = (): boolean => lock.isInPlace && isStillThere(place);
  // Whatever fails once the folder has gone fails for that reason.
  const blameMove = (error: unknown): never => {
    throw unlessThrown(isInPlace) === false ? movedOrDeleted(place.root) : error;
  };
  try {
    requireWritable(place.stateDir);
    undo.push(() => lock.close());
    await requireAlone(lock, place);
    if (!place.repository.isAbsent) writeEditorSchema(place.repository);
    const signIn = {
      secret: randomBytes(16).toString('hex'),
      token: localTokens(place.stateDir).maintainer,
      actor: gitUser(readGitConfig(place.root)).name,
    };
    const assembly = new Assembly(place, report, { extend: (app) => mountDashboard(app, signIn) });
    undo.push(() => assembly.close({ backupAgeMs: 0 }));
    const listener = await listen(assembly.app, port ?? defaultPort).catch((error: unknown) =>
      port === undefined ? listen(assembly.app, 0) : Promise.reject(error),
    );
    const { url } = listener;
    const { loop, workspace } = await assembly.open().catch(async (error: unknown) => {
      await listener.close();
      throw error;
    });
    const watcher = new Watcher(loop);
    const dashboard = `${url}/#sign-in=${signIn.secret}`;
    workspace.watching = { url, dashboard, isService, failure: () => watcher.schedule.failure };
    // Undone in the other order: no call may come in after the watcher's last commit.
    undo.push(
      () => watcher.stop({ finishes: isInPlace() }),
      () => listener.close(),
    );
    undo.push(
      announce(place, { url, pid: process.pid, instance: assembly.instance, root: place.root, service: isService }),
    );
    await watcher.start();

    undo.push(keepBackingUp(() => assembly.backUp()));
    undo.push(followHooks({ place, client: workspace.ledger, report }));
    const lost = new Promise<Problem>((resolve) => {
      const timer = setInterval(
        () => unlessThrown(isInPlace) === false && resolve(movedOrDeleted(place.root)),
        lookEveryMs,
      );
      undo.push(() => clearInterval(timer));
    });
    return { url, dashboard, stop: () => stop().catch(blameMove), lost };
  } catch (error) {
    await stop().catch(blameMove);
    return blameMove(error);
  }
}
