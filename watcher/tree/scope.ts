import picomatch from 'picomatch/posix.js';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { configFileName, type Settings } from '../../schemas/model/config.ts';
import type { Rules } from '../../schemas/model/type.ts';
import type { RecordType } from '../../schemas/rules/record-type.ts';
import { isAttachment, isMarkdown, isWithin, yamlEnding } from './paths.ts';

/** The part of the workspace that a file belongs to. Files in none are not committed or indexed. */
export type Layer = 'raw' | 'compiled' | 'catalog' | 'records' | 'support' | 'templates';

const supportFiles = [configFileName, 'AGENTS.md'];
const supportFolders = ['reports', 'memory'];

type Matcher = (path: string) => boolean;

function matcher(globs: readonly string[]): Matcher {
  const tidy = (glob: string): string => glob.normalize('NFC').replace(/^!?(\.\/)?/, '');
  const [patterns = [], ignore] = [false, true].map((isNegated) =>
    globs
      .filter((glob) => glob.startsWith('!') === isNegated)
      .map(tidy)
      .filter(Boolean),
  );
  // `s` lets a wildcard match any character that a file name can have.
  return patterns.length > 0 ? picomatch(patterns, { flags: 'is', ignore }) : () => false;
}

/** YAML files are taken only by a glob that asks for them, so that `tasks/**` leaves a folder's settings alone. */
function typeMatcher({ definition: { files } }: RecordType): Matcher {
  const [isNote, isYaml] = [matcher(files), matcher(files.filter((glob) => /^!|\bya?ml\b[^/]*$/i.test(glob)))];
  return (path) => (isMarkdown(path) ? isNote(path) : yamlEnding.test(path) && path !== configFileName && isYaml(path));
}

/** Which files are what, by the settings and the rules in force. */
export class Scope {
  private readonly types: [RecordType, Matcher][];
  private readonly ignored: Matcher;
  /** Deepest first, so that a layer can stand inside another. */
  private readonly folders: [string, Layer][];
  private readonly rest: Layer | undefined;

  constructor(
    readonly settings: Settings,
    readonly rules: Rules,
  ) {
    const { raw, compiled, catalog } = settings.layers;
    // No glob of a user's can take a file that has a format of its own.
    this.types = [...typesOf(rules).values()]
      .sort((a, b) => Number(!a.builtin?.file) - Number(!b.builtin?.file))
      .map((type) => [type, typeMatcher(type)]);
    // As in .gitignore, a pattern with no slash matches at any depth, and one for a folder covers what is in it.
    const globs = settings.ignore.map((glob) => glob.replace(/\/+$/, '')).filter(Boolean);
    const rooted = globs.map((glob) => (glob.includes('/') ? glob.replace(/^\//, '') : `**/${glob}`));
    this.ignored = matcher(rooted.flatMap((glob) => [glob, `${glob}/**`]));
    const named = (folders: string[], layer: Layer): [string, Layer][] => folders.map((folder) => [folder, layer]);
    const all = [
      ...named([catalog], 'catalog'),
      ...named(settings.templates, 'templates'),
      ...named(raw, 'raw'),
      ...named(compiled, 'compiled'),
      ...named(supportFolders, 'support'),
    ];
    this.folders = all.filter(([folder]) => folder !== '.').sort(([a], [b]) => b.length - a.length);
    this.rest = all.find(([folder]) => folder === '.')?.[1];
  }

  readonly isIgnored = (path: string): boolean => path !== configFileName && this.ignored(path.normalize('NFC'));

  /** The type whose `files` take this path in. */
  typeOf(path: string): RecordType | undefined {
    const name = path.normalize('NFC');
    const { layers, templates } = this.settings;
    if ([layers.catalog, ...templates].some((folder) => isWithin(folder, name)) || this.isIgnored(name))
      return undefined;
    return this.types.find(([, matches]) => matches(name))?.[0];
  }

  layerOf(path: string): Layer | undefined {
    const name = path.normalize('NFC');
    if (supportFiles.includes(name)) return 'support';
    if (this.isIgnored(name)) return undefined;
    const layer = this.folders.find(([folder]) => isWithin(folder, name))?.[1];
    if (layer) return layer;
    if (this.typeOf(name)) return 'records';
    // "The rest" is notes and their attachments, never whatever else shares the folder.
    return isMarkdown(name) || isAttachment(name) ? this.rest : undefined;
  }
}
