import type { Problem } from '../../schemas/model/problem.ts';
import type { CommitParts } from '../commit/commits.ts';
import type { ConfigSource } from '../state/live-config.ts';
import type { Waiting } from '../system/clock.ts';
import type { ProcessLock } from '../system/lock.ts';
import type { Pulse } from '../system/pulse.ts';
import type { Indexing } from './indexing.ts';

/** All that the loop knows of the world. open.ts gives it the real one, and the simulation its own. */
export interface LoopParts extends CommitParts {
  config: Pick<ConfigSource, 'current' | 'scope' | 'forget' | 'review' | 'isKnown'>;
  indexing: Omit<Indexing, 'index'>;
  lock: Pick<ProcessLock, 'hold' | 'close' | 'isTaken'>;
  /** Why nothing may be written, where the caches and the journal are only copies. */
  readOnly?: Problem;
  /** The calls that are waiting right now. */
  waits: Waiting['waits'];
  /** Beats when a file or a notice has changed. */
  pulse: Pulse;
}
