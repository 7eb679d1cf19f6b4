import { type ComponentChildren, h, type JSX } from 'preact';
import type { Rendered } from '../../../../schemas/api/page-calls.ts';
import { own } from '../../../../schemas/model/text.ts';
import { href } from '../data/route.ts';
import { api } from '../data/session.ts';
import { useLoaded } from './loading.ts';
import { Action } from './prompts.tsx';
import { langOf } from './text.tsx';

const imageTypes: Record<string, string> = {
  png: 'png',
  jpg: 'jpeg',
  jpeg: 'jpeg',
  gif: 'gif',
  webp: 'webp',
  avif: 'avif',
  bmp: 'bmp',
  svg: 'svg+xml',
};
const imageTypeOf = (path: string): string | undefined => own(imageTypes, path.split('.').at(-1)?.toLowerCase() ?? '');

/** As a data URL in an image, even an SVG can run nothing, and has no origin to run it in. */
function Picture({ path, alt = '' }: { path: string; alt?: string }): JSX.Element {
  const { value, problem } = useLoaded(path, 0, () => api().attachment({ path }));
  // Obsidian writes a width where the text would be.
  const width = /^\d+/.exec(/(^|\|)(\d+(x\d+)?)$/.exec(alt)?.[2] ?? '')?.[0];
  return value ? (
    <img src={`data:image/${imageTypeOf(path)};base64,${value.content}`} alt={width ? path : alt} width={width} />
  ) : (
    <span class="dim">{problem?.message ?? alt}</span>
  );
}

/** Saved as plain bytes, and never shown by the browser as a page of this origin. */
async function download(path: string): Promise<void> {
  const { content } = await api().attachment({ path });
  const url = URL.createObjectURL(
    new Blob([Uint8Array.from(atob(content), (char) => char.charCodeAt(0))], { type: 'application/octet-stream' }),
  );
  Object.assign(document.createElement('a'), { href: url, download: path.split('/').at(-1) }).click();
  URL.revokeObjectURL(url);
}

function fileLink(
  { dataTarget, dataPath: path, dataAnchor, alt }: Record<string, string>,
  children: ComponentChildren,
  isEmbed: boolean,
): JSX.Element {
  const label = isEmbed ? alt || dataTarget : children;
  if (path === undefined)
    return (
      <span class="broken" title={`No file answers to ${dataTarget}`}>
        {label}
      </span>
    );
  if (isEmbed && imageTypeOf(path)) return <Picture path={path} alt={alt} />;
  if (/\.(md|markdown|ya?ml|txt)$/i.test(path)) return <a href={href('notes', path, { at: dataAnchor })}>{label}</a>;
  return <Action label={label} look="link" run={() => download(path)} />;
}

export function textOf(nodes: readonly Rendered[]): string {
  return nodes.map((node) => (typeof node === 'string' ? node : textOf(node.children))).join('');
}

/** The server has sanitised these. Even so, no attribute of theirs is passed on unread. */
export function elements(nodes: readonly Rendered[]): ComponentChildren {
  return nodes.map((node) => {
    if (typeof node === 'string') return node;
    const { tag, props } = node;
    const children = elements(node.children);
    if (props.dataTarget !== undefined) return fileLink(props, children, tag === 'img');
    if (tag === 'input') return h('input', { type: 'checkbox', checked: 'checked' in props, disabled: true });
    if (tag !== 'a' && tag !== 'img') return h(tag, { start: props.start, 'data-align': props.align }, children);
    // A picture elsewhere is a link, since loading it would tell that site who is reading.
    const [url = '', label] = tag === 'a' ? [props.href, children] : [props.src, props.alt || props.src];
    return /^(https?|mailto):/i.test(url)
      ? h('a', { href: url, target: '_blank', rel: 'noopener noreferrer', class: 'external' }, label)
      : h('span', null, label);
  });
}

/** A note's body, without a first heading that repeats its title. */
export function Prose({ body, title }: { body: readonly Rendered[]; title: string }): JSX.Element {
  const [first] = body;
  const rest =
    typeof first === 'object' && first.tag === 'h1' && textOf([first]).trim() === title ? body.slice(1) : body;
  return (
    <div class="prose" lang={langOf(textOf(rest).slice(0, 2000))}>
      {elements(rest)}
    </div>
  );
}
