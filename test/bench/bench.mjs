// npm run bench -- [SUITE…] [--vault DIR] [--tasks DIR] [--set FILE] [--notes N] [--idle SECONDS]
// docs/benchmarks.md has the method and the figures.

import { rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { graduation, transcripts } from './bulk.mjs';
import { busy, commit } from './busy.mjs';
import { agents, commands } from './commands.mjs';
import { editor } from './editor.mjs';
import { followers, million, queue, throughput } from './ledger.mjs';
import { knowledgeBase, peers, scale } from './notes.mjs';
import { remote } from './remote.mjs';
import { retrieval } from './retrieval.mjs';
import { chosen, scratch } from './tools.mjs';

const usual = {
  commands,
  agents,
  remote,
  throughput,
  queue,
  followers,
  busy,
  commit,
  notes: knowledgeBase,
  peers,
  graduation,
  transcripts,
};
const suites = { ...usual, million, scale, retrieval, editor };

try {
  const unknown = chosen.find((name) => !Object.hasOwn(suites, name));
  if (unknown) throw new Error(`There is no suite ${unknown}. There are: ${Object.keys(suites).join(', ')}.`);
  console.log(`Node ${process.versions.node}; ${cpus().length} x ${cpus()[0].model}`);
  for (const name of chosen.length > 0 ? chosen : Object.keys(usual)) {
    console.log(`\n${name}`);
    await suites[name]();
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
