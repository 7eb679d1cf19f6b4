import { requireRole } from '../../../schemas/model/caller.ts';
import { hookNotices } from '../../../watcher/place/event-hooks.ts';
import { deliverEvents, skipEvent } from '../../runtime/event-hooks.ts';
import type { Invocation } from '../kit/invocation.ts';
import { printFindings } from '../kit/present.ts';
import { safe } from '../kit/terminal.ts';

export async function deliver(run: Invocation, { retry = false }): Promise<void> {
  await deliverEvents({ place: run.place, client: run.reader }, retry);
  await printFindings(run, { items: hookNotices(run.place.stateDir) }, '');
}

export async function skip(run: Invocation, name: string): Promise<void> {
  requireRole((await run.client.whoami({})).role, 'maintainer', 'Skipping an event');
  const seq = await skipEvent(run.place, name);
  await run.tellHooks({ isRetry: true });
  await run.print({ hook: name, skipped: seq }, () => safe(`${name} goes on without event ${seq}.`));
}
