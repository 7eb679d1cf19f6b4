// A door's side of ingesting: it reads the files on its own machine, and sends each.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, parse, posix, resolve } from 'node:path';
import type { InputOf, OutputOf } from '../../../../schemas/api/calls.ts';
import type { Client } from '../../../../schemas/api/client.ts';
import { pushTo } from '../../../../schemas/model/collections.ts';
import { unlessThrown } from '../../../../schemas/model/failures.ts';
import { formatBytes, limits } from '../../../../schemas/model/limits.ts';
import { asRefusal, Problem } from '../../../../schemas/model/problem.ts';
import { foldCase } from '../../../../schemas/model/text.ts';
import { privacyInClone } from '../../../git/exposure.ts';
import type { Checkout } from '../../../git/repository.ts';
import { readRegularFile } from '../../../system/read.ts';
import { byText, isHiddenName, isInside, isLitterName } from '../../../tree/paths.ts';
import { isPage, safeStem, textOf } from './convert.ts';
import { pictureEnding, picturePath } from './pictures.ts';

type Options = Pick<InputOf<'ingest'>, 'source' | 'charset' | 'to'>;

export interface Ingested {
  items: (OutputOf<'ingest'> & { file: string })[];
  problems: Problem[];
}

/** Each file in a folder, with the folders that lead to it. What a browser saved beside a page comes with that page. */
function filesIn(typed: string, path: string, below = ''): { file: string; below: string }[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [{ file: typed, below }];
  const entries = readdirSync(path, { withFileTypes: true }).sort((a, b) => byText(a.name, b.name));
  const pages = entries.filter(({ name }) => isPage(name)).map(({ name }) => parse(name).name);
  return entries
    .filter(
      (entry) => (entry.isFile() || entry.isDirectory()) && !isHiddenName(entry.name) && !isLitterName(entry.name),
    )
    .filter(({ name }) => !pages.some((page) => name === `${page}_files` || name === `${page}.files`))
    .flatMap((entry) =>
      filesIn(
        join(typed, entry.name),
        join(path, entry.name),
        entry.isDirectory() ? posix.join(below, entry.name) : below,
      ),
    );
}

function contentOf(path: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new Problem('not_found', `${path} is not a file.`, 'Name files on this machine; nothing is fetched.');
  if (stats.size <= limits.committedFileBytes) return readFileSync(path);
  const detail = `${path} is over the limit of ${formatBytes(limits.committedFileBytes)}.`;
  throw new Problem('too_large', detail, 'Copy it into the raw layer yourself.');
}

/** The pictures that a page names in or below its own folder, as far as they fit into one request. */
function picturesOf(path: string, bytes: Buffer, charset: string | undefined): Map<string, Buffer> {
  const folder = realpathSync.native(dirname(path));
  const pictures = new Map<string, Buffer>();
  let room = limits.committedFileBytes - bytes.length;
  const html = textOf({ name: basename(path), bytes, charset }, 'html');
  for (const [, quoted, bare] of html.matchAll(
    /<img\s(?:[^<>]*?\s)?src\s*=\s*(?:["']([^"<>]{1,1000}?)["'](?=[\s/>])|([^\s"'<>]{1,1000}))/gi,
  )) {
    const name = picturePath((quoted ?? bare ?? '').replaceAll('&amp;', '&'));
    const real = pictures.has(name) ? undefined : unlessThrown(() => realpathSync.native(join(folder, name)));
    const picture = real && isInside(folder, real) && statSync(real).size <= room ? readRegularFile(real) : undefined;
    if (!picture || !pictureEnding(picture)) continue;
    pictures.set(name, picture);
    room -= picture.length;
  }
  return pictures;
}

/** One bad file does not keep the others out. */
export async function ingestAll(
  client: Client,
  place: Checkout,
  cwd: string,
  typed: readonly string[],
  options: Options,
): Promise<Ingested> {
  const files = typed.flatMap((one) => filesIn(one, resolve(cwd, one)));
  const ingested: Ingested = { items: [], problems: [] };
  const notesByName = new Map<string, string[]>();
  const take = async ({ file, below }: (typeof files)[number]): Promise<void> => {
    const path = resolve(cwd, file);
    const bytes = contentOf(path);
    const pictures = [...(isPage(path) ? picturesOf(path, bytes, options.charset) : [])];
    const paths = [path, ...pictures.map(([name]) => join(dirname(path), name))];
    const privacy = await Promise.all(paths.map((one) => privacyInClone(place, one)));
    const noteName = foldCase(safeStem(parse(file).name));
    const input = {
      ...options,
      name: basename(file),
      content: bytes.toString('base64'),
      to: below ? posix.join(options.to ?? '', below) : options.to,
      pictures:
        pictures.length > 0
          ? Object.fromEntries(pictures.map(([name, data]) => [name, data.toString('base64')]))
          : undefined,
      is_part: files.length > 1 || undefined,
      siblings: notesByName.get(noteName),
      private: privacy.some(Boolean) || undefined,
    };
    const item = await client.ingest(input);
    pushTo(notesByName, noteName, item.note ?? item.path);
    ingested.items.push({ file, ...item });
  };
  for (const file of files) await take(file).catch((error: unknown) => ingested.problems.push(asRefusal(error)));
  if (ingested.problems[0] && files.length === 1) throw ingested.problems[0];
  return ingested;
}
