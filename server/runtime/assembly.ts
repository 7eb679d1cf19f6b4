import { dirname } from 'node:path';
import type { Hono } from 'hono';
import { type Client, type Credentials, createClient, type Transport } from '../../schemas/api/client.ts';
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { type Problem, toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import type { Lookout } from '../../watcher/loop/lookout.ts';
import type { Loop } from '../../watcher/loop/loop.ts';
import type { DiskParts } from '../../watcher/loop/open.ts';
import { ledgerLocation, readAddress } from '../../watcher/place/address.ts';
import { homeOf, isStillThere, type Place } from '../../watcher/place/place.ts';
import { sayingIfLong, type Waiting } from '../../watcher/system/clock.ts';
import { movedOrDeleted } from '../../watcher/system/lock.ts';
import type { Report } from '../../watcher/system/report.ts';
import type { Workspace } from '../../watcher/workspace.ts';
import { type AppParts, createApp } from '../http/app.ts';
import { appTransport } from '../http/in-process.ts';
import type { LedgerDoor } from '../ledger/ledger.ts';
import { type LocalTokens, localTokens, newInstance, tokenFor } from '../ledger/tokens.ts';
import { LocalLedger } from './local.ts';

interface OpenTree {
  loop: Loop<DiskParts>;
  workspace: Workspace;
}

export interface AssemblyOptions extends Pick<AppParts, 'extend'> {
  /** Why the watcher of this work tree does not answer, if there is one. */
  silence?: Problem;
  /** Given, a lookout keeps the caches current until this says that a watcher has started. */
  looksOutUntil?: () => boolean;
}

/** Both services of one work tree behind one Hono app. Each is opened when a call first needs it. */
export class Assembly {
  readonly instance: string;
  readonly app: Hono;
  readonly transport: Transport;
  readonly ledger: LocalLedger;
  private readonly tokens: LocalTokens;
  private readonly waits: Waiting['waits'] = new Set();
  private opened: Promise<OpenTree> | undefined;
  private lookout: Lookout | undefined;
  private remote: { address: string; door: LedgerDoor } | undefined;

  constructor(
    private readonly place: Place,
    private readonly report: Report,
    private readonly options: AssemblyOptions = {},
  ) {
    this.tokens = localTokens(place.stateDir);
    this.instance = newInstance(place.stateDir);
    this.ledger = new LocalLedger(homeOf(place));
    const feature =
      <Service>(load: () => Promise<new (workspace: Workspace) => Service>) =>
      async (): Promise<Service> =>
        new (await load())((await this.open()).workspace);
    this.app = createApp({
      workspaceId: place.id,
      instance: this.instance,
      tokens: this.tokens,
      ledger: () => this.ledgerDoor(),
      ceiling: () => readAddress(place.stateDir).remote,
      staleSince: () => this.ledger.staleSince,
      extend: options.extend,
      workspace: feature(async () => (await import('../../watcher/features/status/service.ts')).StatusService),
      recordFiles: feature(async () => (await import('../../watcher/features/records/service.ts')).RecordFileService),
      jobs: feature(async () => (await import('../../watcher/features/jobs/service.ts')).JobService),
      proposals: feature(async () => (await import('../../watcher/features/proposals/service.ts')).ProposalService),
      memory: feature(async () => (await import('../../watcher/features/memory/service.ts')).MemoryService),
      adoption: feature(async () => (await import('../../watcher/features/adopt/service.ts')).AdoptionService),
      pages: feature(async () => (await import('../../watcher/features/notes/pages.ts')).PageService),
      editor: feature(async () => (await import('../../watcher/features/editor/service.ts')).EditorService),
      knowledge: feature(async () => (await import('../../watcher/features/notes/service.ts')).NoteService),
      queryWithNotes: async (input, { caller }) =>
        (await import('../admin/note-query.ts')).queryWithNotes(
          (await this.open()).workspace,
          this.clientAs(caller),
          input,
        ),
      hooks: async () => new (await import('../hooks/service.ts')).HookService(place, this.clientAs),
      sharing: async () =>
        new (await import('../admin/sharing.ts')).SharingService((await this.open()).workspace, this.clientAs),
    });
    const direct = appTransport(this.app);
    const cause = (): string => `the ledger at ${ledgerLocation(place)} is locked, or slow to answer`;
    this.transport = (request, name) =>
      name && name in ledgerCalls && !/[?&]wait_ms=[1-9]/.test(request.path)
        ? sayingIfLong({ report, waits: this.waits }, cause, direct(request))
        : direct(request);
  }

  private readonly clientAs = (caller: Credentials): Client =>
    createClient(this.transport, { ...caller, token: caller.token ?? tokenFor(this.tokens, caller.role) });

  /** Asked at each call, since `connect` may run while this process does. */
  private async ledgerDoor(): Promise<LedgerDoor> {
    if (!isStillThere(this.place)) throw movedOrDeleted(this.place.root);
    const { remote, ...here } = readAddress(this.place.stateDir);
    if (!remote) return this.ledger.at(here);
    await this.ledger.close();
    const address = JSON.stringify(remote);
    if (this.remote?.address !== address)
      this.remote = { address, door: (await import('./remote.ts')).remoteLedger(remote) };
    return this.remote.door;
  }

  open(): Promise<OpenTree> {
    this.opened ??= this.openWorkspace().catch((error: unknown) => {
      this.opened = undefined;
      throw error;
    });
    return this.opened;
  }

  private async openWorkspace(): Promise<OpenTree> {
    const [{ Loop }, { openParts }, { Workspace }] = await Promise.all([
      import('../../watcher/loop/loop.ts'),
      import('../../watcher/loop/open.ts'),
      import('../../watcher/workspace.ts'),
    ]);
    const loop = new Loop(await openParts(this.place, this.clientAs, this.report, this.waits));
    const { silence, looksOutUntil } = this.options;
    const workspace = new Workspace(loop, silence);
    this.lookout = looksOutUntil && new (await import('../../watcher/loop/lookout.ts')).Lookout(loop, looksOutUntil);
    workspace.hasLookout = this.lookout !== undefined;
    return { loop, workspace };
  }

  /** Makes an automatic backup if the last is older than `maxAgeMs`. A failure is a notice, never the command's. */
  async backUp(maxAgeMs?: number): Promise<void> {
    if (!isStillThere(this.place)) return;
    const failure = await this.ledger.backUp(maxAgeMs).then(() => undefined, toProblem);
    const notices = (await this.opened?.catch(() => undefined))?.workspace.state.notices;
    const message = say`No automatic backup could be made under ${dirname(this.place.backupDir)}. ${failure?.sentence ?? ''}`;
    try {
      notices?.setGeneral('backup', failure && faultOf('backup_failed', message));
    } catch {
      // The same full disk; whatever else writes to it says so.
    }
  }

  async close({ backupAgeMs }: { backupAgeMs?: number } = {}): Promise<void> {
    await this.backUp(backupAgeMs);
    const opened = await this.opened?.catch(() => undefined);
    await this.lookout?.stop();
    await opened?.loop.close();
    await this.ledger.close();
  }
}
