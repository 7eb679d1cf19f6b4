import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { getDocument, VerbosityLevel } from 'pdfjs-dist/legacy/build/pdf.mjs';
import type { TextItem } from 'pdfjs-dist/types/src/display/api.js';
import { limits } from '../../../../schemas/model/limits.ts';
import { listOf } from '../../../../schemas/model/text.ts';
import { packageFile } from '../../../system/package-files.ts';

export interface PdfText {
  title?: string;
  markdown: string;
  /** Why some or all of it has no text. */
  remark?: string;
}

const maxNamedPages = 10;

/** Text that Markdown would take for structure, a link or a tag stays text. */
const inert = (line: string): string =>
  line
    .replace(/\p{Cc}/gu, ' ')
    .trim()
    .replace(/[\\`<[$]|(?<=^|\s)#|%(?=%)|^[>~]|^[-=_*](?=[-=_* ]*$)/g, '\\$&');

/** A page's lines, with an empty one where the gap between two is that of a paragraph. */
function textOf(items: readonly TextItem[]): string {
  let text = '';
  let last: TextItem | undefined;
  for (const item of items.filter(({ str }) => str !== '')) {
    const [drop, height] = [
      last ? Math.abs(last.transform[5] - item.transform[5]) : 0,
      Math.max(item.height, last?.height ?? 0),
    ];
    text += `${drop > 1.7 * height ? '\n\n' : drop > 0.6 * height ? '\n' : ''}${item.str}`;
    if (item.str.trim() !== '') last = item;
  }
  return text
    .split('\n')
    .map(inert)
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

export async function readPdf(bytes: Buffer): Promise<PdfText> {
  // Many Chinese and Japanese files name a character map, and do not hold it.
  const library = dirname(createRequire(packageFile('package.json')).resolve('pdfjs-dist/package.json'));
  const cMapUrl = `${join(library, 'cmaps')}/`;
  const loading = getDocument({
    data: new Uint8Array(bytes),
    cMapUrl,
    isEvalSupported: false,
    verbosity: VerbosityLevel.ERRORS,
  });
  try {
    const pdf = await loading.promise;
    const [pages, empty]: [string[], string[]] = [[], []];
    let number = 0;
    for (let size = 0; number < pdf.numPages && size < limits.parsedFileBytes * 0.9; await nextTurn()) {
      const { items } = await (await pdf.getPage(++number)).getTextContent();
      const text = textOf(items.filter((item) => 'str' in item));
      if (text === '') empty.push(String(number));
      else pages.push(`## Page ${number}\n\n${text}\n`);
      size += Buffer.byteLength(text);
    }
    const some = listOf([...empty.slice(0, maxNamedPages), ...(empty.length > maxNamedPages ? ['more'] : [])], 'and');
    const remarks = [
      pages.length === 0 && 'It has no text, and may be a scan. Run it through OCR, and ingest the result.',
      pages.length > 0 && empty.length > 0 && `There is no text on ${empty.length > 1 ? 'pages' : 'page'} ${some}.`,
      number < pdf.numPages && `It is too long, and was read up to page ${number}.`,
    ];
    const { Title: title } = (await pdf.getMetadata()).info as { Title?: unknown };
    // Programs often put the name of the file that they printed there.
    const isTitle = typeof title === 'string' && !/^\s*$|^untitled|\.\w{2,4}$/i.test(title);
    return {
      title: isTitle ? title : undefined,
      markdown: pages.join('\n'),
      remark: remarks.filter(Boolean).join(' ') || undefined,
    };
  } catch (error) {
    const isLocked = error instanceof Error && error.name === 'PasswordException';
    const remark = isLocked
      ? 'It is locked by a password, so its text was not read. Save a copy without one, and ingest that.'
      : 'It is damaged or no PDF, so its text was not read.';
    return { markdown: '', remark };
  } finally {
    await loading.destroy();
  }
}
