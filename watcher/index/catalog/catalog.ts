import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { generatedMark } from '../../tree/generated.ts';
import type { Scope } from '../../tree/scope.ts';
import { type IndexParts, nothingTouched, type Touched } from '../indexer.ts';
import { banner, Layout, type Page, pageOf, type View } from './layout.ts';
import { LineMaker, type SectionName, sectionTitles } from './lines.ts';
import { Section } from './section.ts';
import { Withholding } from './withheld.ts';

const attributes = `# ${generatedMark}. Merging the catalog never conflicts; the next pass regenerates it.\n*.md merge=union\n`;

const maxFrontBytes = 8000;
const sectionNames = Object.keys(sectionTitles) as SectionName[];

/** Tags and wanted pages say less of what is where, so they count for more than their bytes. */
const lengthOf = ({ name, view }: { name: SectionName; view: View }): number =>
  Buffer.byteLength(view.front) * (name === 'tags' || name === 'wanted' ? 4 : 1);

/** A section's views as of one version, as far as they have been asked for. */
interface Views {
  version: number;
  made: View[];
  more: Iterator<View, void>;
}

/** The catalog as it should be, kept up to date line by line. */
export class Catalog {
  private readonly sections = new Map(sectionNames.map((name) => [name, new Section()]));
  private readonly layouts = new Map<SectionName, Layout>();
  private readonly views = new Map<SectionName, Views>();
  private readonly withholding: Withholding;
  private isFilled = false;

  constructor(
    private readonly db: Database,
    readonly scope: Scope,
    parts: IndexParts,
  ) {
    this.withholding = new Withholding(db, scope, parts);
  }

  /** `isFull` asks of every note whether it is private. */
  async update(isFull: boolean, touched: Touched = nothingTouched()): Promise<void> {
    const { db, isFilled } = this;
    await this.withholding.review(touched, isFull || !isFilled);
    const maker = new LineMaker(db, this.scope);
    const pause = slicer();
    for (const id of isFilled ? touched.docs : db.column<number>('SELECT id FROM docs')) {
      const line = maker.forDoc(id);
      for (const [name, section] of this.sections) section.set(id, line?.section === name ? line : undefined);
      await pause();
    }
    for (const tag of isFilled ? touched.tags : db.column<string>('SELECT DISTINCT tag FROM tags')) {
      this.sections.get('tags')?.set(tag, maker.forTag(tag));
      await pause();
    }
    const wanted = isFilled
      ? touched.wanted
      : db.column<string>('SELECT DISTINCT name FROM links WHERE resolved IS NULL');
    for (const name of wanted) {
      this.sections.get('wanted')?.set(name, maker.forWanted(name));
      await pause();
    }
    this.isFilled = true;
  }

  /** Undefined if a section has no view that short. */
  private viewOf(name: SectionName, section: Section, level: number): View | undefined {
    const layout = this.layouts.get(name) ?? new Layout(name, this.scope);
    const earlier = this.views.get(name);
    const { version } = section;
    const views =
      earlier?.version === version ? earlier : { version, made: [], more: layout.views(section.lines, maxFrontBytes) };
    this.layouts.set(name, layout);
    this.views.set(name, views);
    const next = views.made[level] ?? views.more.next().value;
    if (next) views.made[level] = next;
    return next || undefined;
  }

  /** Every file of the catalog, the front page last. The longest section is made shorter until that page fits. */
  pages(): Page[] {
    const parts = [...this.sections].flatMap(([name, section]) => {
      const view = section.isEmpty ? undefined : this.viewOf(name, section, 0);
      return view ? [{ name, section, view, level: 0, isShortest: false }] : [];
    });
    const front = (): string => {
      const intro =
        parts.length === 0
          ? '\nNothing is here yet. Save a note, and it will be listed.\n'
          : parts.some(({ view }) => view.sheets.length > 0)
            ? '\nA line that ends in a number leads to another page of this catalog. The number says how much is listed there.\n'
            : '';
      return `${banner}# Catalog\n${intro}${parts.map(({ name, view }) => `\n## ${sectionTitles[name]}\n\n${view.front}`).join('')}`;
    };
    for (;;) {
      const [longest] = parts.filter(({ isShortest }) => !isShortest).sort((a, b) => lengthOf(b) - lengthOf(a));
      if (!longest || (Buffer.byteLength(front()) <= maxFrontBytes && lengthOf(longest) <= maxFrontBytes)) break;
      const view = this.viewOf(longest.name, longest.section, ++longest.level);
      Object.assign(longest, view ? { view } : { isShortest: true });
    }
    const text = front();
    return [
      pageOf('.gitattributes', () => attributes),
      ...parts.flatMap(({ view }) => view.sheets),
      pageOf('index.md', () => text),
    ];
  }
}
