import { Readability } from '@mozilla/readability';
import { parseHTML } from 'linkedom';
import type { Nodes, Root } from 'mdast';
import rehypeParse from 'rehype-parse';
import rehypeRemark from 'rehype-remark';
import remarkGfm from 'remark-gfm';
import remarkStringify from 'remark-stringify';
import { unified } from 'unified';

export interface Article {
  title: string | undefined;
  /** Where the page says that it came from. */
  url: string | undefined;
  markdown: string;
}

/** The new address of a picture that came with the page. */
export type KeepPicture = (address: string) => string | undefined;

/** Makes addresses absolute, and drops those that are not the web's: scripts, inline data, side files that are not kept. */
function settleAddresses(node: Nodes, base: string | undefined, keep: KeepPicture): Nodes[] {
  if ('children' in node)
    node.children = node.children.flatMap((child) => settleAddresses(child, base, keep)) as typeof node.children;
  if (node.type === 'html') return [];
  if (node.type !== 'link' && node.type !== 'image') return [node];
  const kept = node.type === 'image' ? keep(node.url) : undefined;
  if (kept) return [{ ...node, url: kept }];
  const url = URL.canParse(node.url, base) && !/_files\//.test(node.url) ? new URL(node.url, base) : undefined;
  if (url && /^(https?|mailto):$/.test(url.protocol)) return [{ ...node, url: url.href }];
  return node.type === 'link' ? node.children : node.alt ? [{ type: 'text', value: node.alt }] : [];
}

const chrome = `nav, [role="navigation"], body > header, body > footer, body > aside, script, style, noscript, template,
  button, dialog, [hidden], body title`;

/** Markdown has none of these, and their bare text would say something else: 10<sup>6</sup> is not 106. */
function spellOutInline(document: ReturnType<typeof parseHTML>['document']): void {
  for (const math of document.querySelectorAll('math')) {
    const code = document.createElement('code');
    code.textContent = math.getAttribute('alttext') ?? (math.querySelector('annotation') ?? math).textContent;
    math.replaceWith(code);
  }
  for (const shifted of document.querySelectorAll('sup, sub')) {
    const isWord = /^[\p{L}\p{N}]+$|^\[.*\]$/u.test(shifted.textContent ?? '');
    shifted.before(`${shifted.localName === 'sup' ? '^' : '_'}${isWord ? '' : '('}`);
    if (!isWord) shifted.after(')');
  }
  for (const block of document.querySelectorAll('td p, td li, td div, th p'))
    block.replaceWith(...block.childNodes, ' ');
}

/** The main content of a saved page as Markdown. Nothing is fetched, and no script runs. */
export function readArticle(html: string, knownUrl: string | undefined, keep: KeepPicture = () => undefined): Article {
  // HTML may leave out its outer tags, and linkedom does not supply them.
  const whole =
    /<html[\s>]/i.test(html) && /<body[\s>]/i.test(html)
      ? html
      : `<html><head>${/<title[\s>].*?<\/title>/is.exec(html)?.[0] ?? ''}</head><body>${html}</body></html>`;
  const { document } = parseHTML(whole);
  const stated = [
    /<!-- saved from url=\(\d+\)(\S+) -->|<!--\s+Page saved with SingleFile\s+url: (\S+)/
      .exec(html.slice(0, 4096))
      ?.slice(1)
      .find(Boolean),
    document.querySelector('link[rel="canonical"]')?.getAttribute('href'),
    document.querySelector('meta[property="og:url"]')?.getAttribute('content'),
  ];
  const url =
    [knownUrl, ...stated].find((address) => /^https?:\/\//.test(address ?? '') && URL.canParse(address)) ?? undefined;
  for (const element of document.querySelectorAll(chrome)) element.remove();
  spellOutInline(document);
  // A page that marks its main content is believed. Guessing would drop its asides, footnotes and further articles.
  const articles = document.querySelectorAll('article:not(article article)');
  const marked = document.querySelector('main, [role="main"]') ?? (articles.length === 1 ? articles[0] : undefined);
  const fallback = { title: document.title, content: (marked ?? document.body).innerHTML };
  const article = marked?.textContent?.trim()
    ? undefined
    : new Readability(document, { keepClasses: true, charThreshold: 100 }).parse();
  const markdown = unified()
    .use(rehypeParse, { fragment: true })
    .use(rehypeRemark)
    .use(() => (tree: Root) => settleAddresses(tree, url, keep)[0] as Root)
    .use(remarkGfm)
    .use(remarkStringify, { bullet: '-' })
    .processSync(article?.content ?? fallback.content);
  return { title: article?.title || fallback.title || undefined, url, markdown: String(markdown) };
}
