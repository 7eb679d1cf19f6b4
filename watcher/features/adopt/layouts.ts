import type { layoutNames } from '../../../schemas/api/adoption-calls.ts';
import type { Field, TypeDefinition } from '../../../schemas/model/type.ts';

/** Where another tool keeps what. Of each list of keys, the first that the files use is taken, or else the first. */
export interface Layout {
  /** Keys that its files have, and others' do not: one of each list. */
  signs: string[][];
  /** The folders that hold its live tasks, where it has such. */
  folders?: string[];
  state: string[];
  /** It has these whether or not a file shows them. */
  states: string[];
  key: string[];
  owner: string[];
  dependencies: string[];
  priority: string[];
  /** Governed even where no file has them yet. */
  always?: { dependencies: Partial<Field>; priority: Field };
  /** The keys with which it plans, which are governed too. */
  plans?: Record<string, Field>;
  settings?: Partial<TypeDefinition>;
  /** A file with this among its tags is adopted as archived. */
  archivedTag?: string;
}

const parent: Field = { type: 'ref', parent: true };
const labels: Field = { type: 'string', list: true };

export const layouts: Record<(typeof layoutNames)[number], Layout> = {
  backlog: {
    signs: [['id'], ['dependencies'], ['assignee', 'created_date']],
    folders: ['tasks', 'completed'],
    state: ['status'],
    states: ['To Do', 'In Progress', 'Done'],
    key: ['id'],
    owner: ['assignee'],
    dependencies: ['dependencies'],
    priority: ['priority'],
    always: { dependencies: {}, priority: { type: 'enum', values: ['high', 'medium', 'low'] } },
    plans: { parent_task_id: parent, labels },
    settings: { owner_list: true, keep_owner: true, owner_assigns: true, key_prefixes: ['task-'] },
  },
  tasknotes: {
    signs: [['blockedBy', 'dateCreated', 'dateModified']],
    state: ['status'],
    states: ['open', 'in-progress', 'done'],
    key: [],
    owner: ['owner'],
    dependencies: ['blockedBy'],
    priority: ['priority'],
    always: { dependencies: { item: 'uid' }, priority: { type: 'enum', values: ['high', 'normal', 'low', 'none'] } },
    archivedTag: 'archived',
  },
  beads: {
    signs: [['id'], ['issue_type']],
    state: ['status'],
    states: ['open', 'in_progress', 'blocked', 'deferred', 'closed'],
    key: ['id'],
    owner: ['assignee'],
    dependencies: ['depends_on'],
    priority: ['priority'],
    always: { dependencies: {}, priority: { type: 'integer', default: 2 } },
    plans: { parent, labels, defer_until: { type: 'datetime', defers: true } },
    settings: { keep_owner: true, owner_assigns: true },
  },
  plain: {
    signs: [],
    state: ['status', 'state', 'stage', 'phase', '状态'],
    states: [],
    key: ['id'],
    owner: ['owner', 'assignee', 'assigned_to', 'assigned', '负责人'],
    dependencies: ['depends_on', 'dependencies', 'blocked_by', 'depends', 'deps', 'needs', '依赖'],
    priority: ['priority', '优先级'],
  },
};
