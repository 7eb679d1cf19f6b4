// The knowledge base: first index, save to catalog, search.
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { medians } from './commands.mjs';
import {
  bin,
  gradline,
  ms,
  options,
  peer,
  percentile,
  report,
  scratch,
  setGitMode,
  timed,
  watching,
} from './tools.mjs';
import { copyVault, makeVault, notesIn } from './vaults.mjs';

const saves = 100;
const searches = 300;

/** A workspace of the given vault, or of a made one, with Git off. */
export async function prepare(name, count) {
  const root = join(scratch, name);
  if (options.vault && name !== 'large') copyVault(resolve(process.env.INIT_CWD ?? '.', options.vault), root, count);
  else makeVault(root, count ?? Number(options.notes));
  const paths = notesIn(root);
  await gradline(root, 'init');
  setGitMode(root, 'off');
  return { root, notes: paths };
}

/** From the end of a save that changes a summary and adds a link, to the watcher's word that the catalog is written. */
async function saveLatencies({ root, notes }, watcher, how) {
  const samples = [];
  for (let n = 0; n < saves; n++) {
    const [path, other] = [n * 7, n * 13 + 1].map((at) =>
      join(root, notes[Math.floor((at * notes.length) / saves / 7.1 + how.length) % notes.length]),
    );
    const text = readFileSync(path, 'utf8').replace(
      /^(---\n.*?\n---\n)?/s,
      `$&Saved ${how} ${n}, see [[${basename(other, '.md')}]].\n\n`,
    );
    const written = watcher.next('catalog');
    writeFileSync(how === 'in place' ? path : `${path}.tmp`, text);
    if (how !== 'in place') renameSync(`${path}.tmp`, path);
    const start = performance.now();
    await written;
    samples.push(performance.now() - start);
    await delay(30);
  }
  return samples;
}

const wordsOf = ({ root, notes }, n) =>
  readFileSync(join(root, notes[(n * 31) % notes.length]), 'utf8').match(/[a-z]{2,}|\p{sc=Han}{2}/giu) ?? ['note'];

/** Queries of so many words, taken from the notes themselves, so that common words come up as often as they occur. */
async function searchLatencies(vault, watcher, wordsAt = (n) => [n * 17, n * 29].slice(0, 1 + (n % 2))) {
  const samples = [];
  for (let n = 0; n < searches; n++) {
    const words = wordsOf(vault, n);
    const text = wordsAt(n)
      .map((at) => words[(at + 20) % words.length])
      .join(' ');
    const start = performance.now();
    await watcher.get(`/v1/workspace/search?text=${encodeURIComponent(text)}`);
    samples.push(performance.now() - start);
  }
  return samples;
}

const bothSaves = async (vault, watcher) => ({
  'in place': await saveLatencies(vault, watcher, 'in place'),
  'by rename': await saveLatencies(vault, watcher, 'by rename'),
});

export async function knowledgeBase() {
  const vault = await prepare('main');
  report('notes', String(vault.notes.length));
  const first = await gradline(vault.root, 'sync');
  report(
    'first sync, Git off',
    `${first.seconds.toFixed(1)} s, ${first.megabytes.toFixed(0)} MB`,
    'under 250 MB',
    first.megabytes < 250,
  );
  report('sync with nothing to do', `${(await gradline(vault.root, 'sync')).seconds.toFixed(1)} s`);

  const small = await prepare('small', Math.round(vault.notes.length / 10));
  const baseline = await watching(small.root, (watcher) => bothSaves(small, watcher));
  await watching(vault.root, async (watcher) => {
    for (const [how, samples] of Object.entries(await bothSaves(vault, watcher))) {
      const [p95, tenth] = [samples, baseline[how]].map((figures) => percentile(figures, 0.95));
      report(`save ${how} to catalog`, ms(samples), 'p95 of 42 ms at most', p95 <= 42);
      report(
        '  with a tenth of the notes',
        ms(baseline[how]),
        `within 1.5 times (${(p95 / tenth).toFixed(2)})`,
        p95 <= 1.5 * tenth,
      );
    }
    const samples = await searchLatencies(vault, watcher);
    report('search through the API', ms(samples), 'p95 under 20 ms', percentile(samples, 0.95) < 20);
    const questions = await searchLatencies(vault, watcher, (n) =>
      Array.from({ length: 10 }, (_, at) => n * 17 + 3 * at),
    );
    report('  with questions of ten words', ms(questions), 'p95 under 60 ms', percentile(questions, 0.95) < 60);
    report(
      'watcher, peak resident',
      `${watcher.peakMegabytes().toFixed(0)} MB`,
      'under 250 MB',
      watcher.peakMegabytes() < 250,
    );
    await delay(1000);
    const before = watcher.cpuSeconds();
    await delay(Number(options.idle) * 1000);
    const share = (100 * (watcher.cpuSeconds() - before)) / Number(options.idle);
    report(`idle watcher, over ${options.idle} s`, `${share.toFixed(2)}% of a core`, 'under 1%', share < 1);
  });
}

/** Beside Foam's link graph and qmd's keyword index. */
export async function peers() {
  if (process.versions.node.startsWith('20.')) return report('qmd needs Node 22', 'skipped');
  // Its models are not needed to search by keyword, and neither are its scripts.
  const vectors = `sqlite-vec-${process.platform}-${process.arch}`;
  const qmd = join(peer('@tobilu/qmd', '2.8.3', vectors, '--ignore-scripts', '--omit=optional'), 'bin/qmd');
  const qmdIndex = ({ root }) => {
    Object.assign(process.env, { XDG_CACHE_HOME: `${root}-qmd`, XDG_CONFIG_HOME: `${root}-qmd` });
    return timed(qmd, ['collection', 'add', root, '--name', 'notes'], root);
  };
  const vault = await prepare('peers');
  const env = { FOAM_TELEMETRY: '0', FOAM_CONFIG_HOME: join(scratch, 'foam') };
  const theirs = {
    'foam list orphans': await timed(
      join(peer('foam-cli', '0.46.0'), 'out/index.js'),
      ['list', 'orphans'],
      vault.root,
      env,
    ),
    'qmd collection add': await qmdIndex(vault),
  };
  const { seconds } = await gradline(vault.root, 'sync');
  report(`first sync of ${vault.notes.length} notes`, `${seconds.toFixed(1)} s`);
  for (const [name, run] of Object.entries(theirs)) {
    const times = run.seconds / seconds;
    report(`  ${name}`, `${run.seconds.toFixed(1)} s`, `4 times as long (${times.toFixed(1)})`, times >= 4);
  }

  const some = await prepare('searched', 6000);
  await qmdIndex(some);
  await gradline(some.root, 'sync');
  const word = (n) => wordsOf(some, n)[20 + n] ?? 'note';
  const { ours, peer: other } = await medians({
    ours: [some.root, (n) => [bin, 'search', word(n)]],
    peer: [some.root, (n) => [qmd, 'search', word(n)]],
  });
  report(
    `search with no watcher, ${some.notes.length} notes`,
    `${ours.toFixed(0)} ms; qmd ${other.toFixed(0)} ms`,
    `as fast (${(ours / other).toFixed(2)})`,
    ours <= other,
  );
}

export async function scale() {
  const figures = [];
  for (const count of [10_000, 100_000]) {
    const vault = await prepare('large', count);
    const first = await gradline(vault.root, 'sync');
    const [base = first] = figures;
    const [time, memory] = [first.seconds / base.seconds, first.megabytes / base.megabytes];
    report(
      `first sync of ${count} made notes`,
      `${first.seconds.toFixed(1)} s, ${first.megabytes.toFixed(0)} MB`,
      figures.length > 0 && `10 times at most (${time.toFixed(1)}, ${memory.toFixed(1)})`,
      time <= 10 && memory <= 10,
    );
    figures.push(first);
    await watching(vault.root, async (watcher) => {
      report('  save in place to catalog', ms(await saveLatencies(vault, watcher, 'in place')));
      const start = performance.now();
      const { backlinks } = await watcher.get(`/v1/workspace/links?path=${encodeURIComponent('账本 0.md')}`);
      report(`  links of a page with ${backlinks.length} backlinks`, `${(performance.now() - start).toFixed(0)} ms`);
      report('  watcher, peak resident', `${watcher.peakMegabytes().toFixed(0)} MB`);
    });
    rmSync(vault.root, { recursive: true });
  }
}
