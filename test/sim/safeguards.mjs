// Safeguards that the simulation must miss when they are gone: the `code` in `file` gives way to `instead`.
export const safeguards = {
  'file-sync': {
    file: 'watcher/system/durable.ts',
    code: "{ flag: 'wx', mode, flush: true }",
    instead: "{ flag: 'wx', mode }",
    symptom: /^[23]: .* is (lost|gone)/,
  },
  'folder-sync': {
    file: 'watcher/tree/replace.ts',
    code: 'if (existsSync(folder)) syncFolder(folder);',
    symptom: /^2: /,
  },
  'ledger-sync': {
    file: 'server/ledger/store/sqlite/sqlite-store.ts',
    code: 'synchronous = FULL',
    instead: 'synchronous = NORMAL',
    symptom: /^2: .* was acknowledged and is not in the ledger/,
  },
  'journal-sync': {
    file: 'watcher/state/journal.ts',
    code: 'synchronous = FULL',
    instead: 'synchronous = OFF',
    symptom: /^[23]: /,
  },
  settle: {
    file: 'watcher/guard/round.ts',
    code: 'now >= since + settleMs',
    instead: 'true',
    symptom: /^3: .* while it was being edited/,
  },
  'last-look': {
    file: 'watcher/tree/replace.ts',
    code: 'if (!readWhole(fd).equals(expected) || lstatSync(target).ino !== stats.ino) return false;',
    symptom: /^[34]: /,
  },
  'wait-for-git': {
    file: 'watcher/tree/replace.ts',
    code: 'mayProceed() &&',
    symptom: /^7: /,
  },
  'audit-first': {
    file: 'watcher/guard/round.ts',
    code: 'this.parts.journal.outbox.add(message)',
    symptom: /^3: .* not kept/,
  },
  guard: {
    file: 'watcher/guard/plan/values.ts',
    code: '!this.says(key, field, own(values, key) ?? null)',
    instead: 'false',
    symptom: /^1: .*(never had|does not show)/,
  },
  'repeated-key': {
    file: 'watcher/change.ts',
    code: 'if (earlier) return earlier;',
    symptom: /^2: .*(twice|two records|all the same)/,
  },
  'ignore-rules': {
    file: 'watcher/commit/offer.ts',
    code: '!tree.excludes(path, false) && ',
    symptom: /^8: /,
  },
  'fencing-token': {
    file: 'server/ledger/commands/secret.ts',
    code: 'claimToken(id: string, fence: number): string {',
    instead: 'claimToken(id: string, fence: number): string { fence = 0;',
    symptom: /^1: the token of a claim that had ended/,
  },
  'clock-margin': {
    kind: 'clones',
    file: 'server/ledger/git/rehearsal.ts',
    code: ' + skewMs <=',
    instead: ' <=',
    symptom: /live claim/,
  },
  'shared-keys': {
    kind: 'clones',
    file: 'server/ledger/git/rehearsal.ts',
    code: 'this.replies.set(key, at);',
    symptom: /two records/,
  },
  'push-lease': {
    kind: 'clones',
    file: 'watcher/git/remote.ts',
    code: '`--force-with-lease=',
    instead: '`--push-option=',
    symptom: /a ref that had gone back/,
  },
};
