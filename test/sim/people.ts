// What people do with their editors and with Git. Each deed returns the path that it was about.
import { field, isCatalog, isJob, lineEndOf, withLine } from './texts.ts';

export function peopleAt({ disk, git }, sim) {
  const { books } = sim;
  const buffers = [];
  const ignored = new Set();
  const isIgnored = (path) => path.includes('private/') || ignored.has(path);
  const onAny = (isWanted, act) => {
    const path = sim.pick(disk.paths().filter((one) => one.endsWith('.md') && isWanted(one, disk.text(one))));
    if (path) act(path, disk.text(path));
    return path;
  };
  const onFile = (act) => onAny((path) => !isCatalog(path), act);
  const onTask = (act) => onAny((_, text) => /^title: T/m.test(text), act);
  const append = (path, text, line) => disk.save(path, `${text}${line} ${sim.next()}.${lineEndOf(text)}`);
  const type = (path, text, key, value) => {
    books.typed.add(`${field(text, 'ledger_rev') ?? 1} ${key} ${value}`);
    disk.save(path, withLine(text, key, value));
  };
  /** A text that someone takes out of Git's reach is their own from then on. */
  const takeUp = (text) => {
    books.pulled.delete(field(text, 'due'));
    return text;
  };
  const carry = (text, to) => {
    books.ambiguous.add(field(text, 'title'));
    books.disclose(text);
    disk.save(to, takeUp(text));
  };
  const create = (path, text) => disk.save(path, sim.random() < 0.2 ? text.replaceAll('\n', '\r\n') : text);

  return {
    create() {
      const [n, status] = [sim.next(), sim.pick(['pending', 'pending', 'draft', 'runing'])];
      create(`tasks/${n}.md`, `---\ntitle: T${n}\nstatus: ${status}\nnote: 007 # kept\n---\nLine ${n}.\n`);
    },
    note() {
      const [n, other] = [sim.next(), onFile(() => undefined) ?? 'nothing'];
      create(
        `${sim.pick(['raw', 'compiled'])}/n${n}.md`,
        `# N${n}\n\nLine ${n}.\n\n[[${other.replace(/.*\/|\.md$/g, '')}]]\n\n`,
      );
    },
    privateNote() {
      const n = sim.next();
      create(`raw/private/n${n}.md`, `# Secret ${n}\n\nSecret ${n}.\n`);
    },
    ignore: () =>
      onAny(
        (path) => !isCatalog(path) && !isJob(path),
        (path, text) => {
          ignored.add(path);
          const folder = sim.pick(['', path.replace(/[^/]*$/, '')]);
          const rules = `${folder}.gitignore`;
          disk.save(rules, `${disk.text(rules) ?? ''}/${path.slice(folder.length)}\n`);
          disk.save(path, text.replace(/^Line/m, `Secret ${sim.next()}. $&`));
        },
      ),
    write: () => onFile((path, text) => append(path, text, isIgnored(path) ? 'Secret' : 'Line')),
    editCatalog: () => onAny(isCatalog, (path, text) => append(path, text, 'Margin')),
    cross: () =>
      onTask((path, text) => field(text, 'ledger_id') || disk.save(path, withLine(text, 'status', 'pending'))),
    forge: () =>
      onTask((path, text) =>
        disk.save(path, withLine(text, sim.pick(['status', 'priority', 'owner']), `forged${sim.next()}`)),
      ),
    forgeLegal: () => onTask((path, text) => type(path, text, 'status', sim.pick(['done', 'running']))),
    forgeRev: () =>
      onTask((path, text) => field(text, 'ledger_rev') && disk.save(path, withLine(text, 'ledger_rev', 900))),
    forgeJob: () =>
      onAny(isJob, (path, text) => disk.save(path, text.replace(/(Status\*\*: ).*/, `$1forged${sim.next()}`))),
    editDue: () => onTask((path, text) => type(path, text, 'due', `${4000 + sim.next()}-01-01`)),
    dropStamp: () =>
      onTask((path, text) => {
        // What was typed under a forged revision now stands in a text that names none.
        for (const value of ['due', 'status'].map((key) => `${key} ${field(text, key)}`))
          if (books.typed.has(`900 ${value}`)) books.typed.add(`1 ${value}`);
        disk.save(path, text.replace(/^ledger_.*\r?\n/gm, ''));
      }),
    request: () =>
      onTask((path, text) => {
        const day = `${3000 + sim.next()}-01-01`;
        books.requested.add(day);
        disk.save(path, withLine(text, 'do', sim.pick(['claim', 'complete', `set due=${day}`, `set due=${day}`])));
        buffers.push([path, takeUp(disk.text(path))]);
      }),
    open: () => onFile((path, text) => buffers.push([path, takeUp(text)])),
    saveBuffer: () => buffers.length > 0 && disk.save(...sim.pick(buffers)),
    rename: () =>
      onTask((path, text) => {
        disk.remove(path);
        carry(text, `${sim.pick(['tasks', 'tasks/deep', 'tasks/private', 'raw'])}/${sim.next()}.md`);
      }),
    copy: () => onTask((_, text) => carry(text, `tasks/${sim.next()}.md`)),
    remove: () => onFile((path) => disk.remove(path)),
    dropEvents: () => disk.touched.clear(),

    checkOut: () => git.checkOut(sim.pick(git.commits)),
    commit() {
      const paths = [...git.head.keys(), ...disk.paths()].filter((path) => path.endsWith('.md') && !isIgnored(path));
      git.commit(new Map(paths.map((path) => [path, disk.text(path)])));
    },
    pull: () => git.pull(sim.pick(sim.machines).git),
    pullEdit: () =>
      onTask((path, text) => {
        if (!field(text, 'ledger_id') || text !== git.head.get(path)) return;
        const day = `${5000 + sim.next()}-01-01`;
        books.pulled.add(day);
        disk.save(path, withLine(text, 'due', day));
        git.commit(new Map([[path, disk.text(path)]]), 'other');
      }),
    toggleBusy() {
      git.isBusy = !git.isBusy && sim.random() < 0.5;
    },
  };
}
