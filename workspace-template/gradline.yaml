version: 1
id: template

# raw: what you clip and import. compiled: what you distil from it. catalog: generated.
layers: { raw: raw, compiled: compiled, catalog: catalog }
# The frontmatter keys that cite raw files, name other pages, and group the catalog.
keys: { sources: [sources], links: [], kind: type }
ignore: []
# commit: to the current branch. snapshot: to refs/gradline/ only. off: never.
# With trailers, `Gradline: ID claim; complete` in a commit on the default branch asks for those operations.
git: { mode: commit, quiet: 5s, max_wait: 60s, trailers: true }

# The rules. After a change here, `gradline rules apply --as maintainer` puts them in force.
# Commands that a proposal or an operation must pass:   checks: { test: npm test }
# A command or a URL for events:   on: { tell-me: { type: task, to: [failed, blocked], run: ./notify.sh } }
types:
  task:
    files: tasks/**/*.md
    # A file graduates once this field has another value, which must be one of `entry`.
    line: { field: status, unless: [draft] }
    states: [pending, running, blocked, review, done, failed, cancelled]
    entry: [pending]
    satisfied: [done]
    owner: owner
    lease: 30m
    on_expire: release
    max_attempts: 3
    on_exhausted: fail
    # A direct edit of these is put back. With `on_edit: request` it asks for the operation that would make it.
    fields:
      priority: { type: enum, values: [urgent, high, normal, low], default: normal }
      depends_on: { type: ref, list: true, blocks: true }
      due: { type: date }
      # A parent is not ready, and cannot be done, while a child is open.
      parent: { type: ref, parent: true }
      # Claiming the next task skips what is someone else's.
      assignee: { type: string, assigns: true }
      labels: { type: string, list: true }
      # Not ready before then.
      start: { type: date, defers: true }
    order: [priority, due]
    # To make done mean something, give an operation `needs: [evidence, ticked]`, or `checks: [NAME]`.
    operations:
      claim: { from: [pending], to: running, claim: take }
      complete: { from: [running], to: done, claim: end }
      fail: { from: [running], to: failed, claim: end, requires: [reason] }
      release: { from: [running], to: pending, claim: end }
      retry: { from: [failed], to: pending }
      block: { from: [pending, running], to: blocked, claim: end, requires: [reason] }
      unblock: { from: [blocked], to: pending }
      # Review: hand it in, and someone else accepts it or sends it back.
      submit: { from: [running], to: review, claim: end }
      accept: { from: [review], to: done, by: other }
      return: { from: [review], to: pending, requires: [reason] }
      cancel: { from: [pending, running, blocked, review, failed], to: cancelled, lanes: [high-risk] }
      # To make archiving wait for a person too, add `archive: { lanes: [high-risk] }`.
      reopen: { from: [done, cancelled], to: pending, lanes: [high-risk] }
