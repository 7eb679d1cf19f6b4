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
types:
  task:
    files: tasks/**/*.md
    # A file graduates once this field has any other value.
    line: { field: status, unless: [draft] }
    states: [pending, running, done, failed, cancelled]
    entry: [pending]
    satisfied: [done]
    owner: owner
    lease: 30m
    on_expire: release
    max_attempts: 3
    on_exhausted: fail
    fields:
      priority: { type: enum, values: [urgent, high, normal, low], default: normal }
      depends_on: { type: ref, list: true, blocks: true }
      due: { type: date }
    order: [priority, due]
    operations:
      claim: { from: [pending], to: running, claim: take }
      complete: { from: [running], to: done, claim: end }
      fail: { from: [running], to: failed, claim: end, requires: [reason] }
      release: { from: [running], to: pending, claim: end }
      retry: { from: [failed], to: pending }
      cancel: { from: [pending, running, failed], to: cancelled, lanes: [high-risk] }
      reopen: { from: [done, cancelled], to: pending, lanes: [high-risk] }
