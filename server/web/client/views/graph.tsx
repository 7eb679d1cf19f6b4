import type { JSX } from 'preact';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { href } from '../data/route.ts';
import { langOf } from '../parts/text.tsx';

const radius = 62;

/** A Chinese character is about two letters wide. */
function shortened(title: string): string {
  const length = langOf(title) ? 8 : 15;
  return [...title].length > length ? `${[...title].slice(0, length - 1).join('')}…` : title;
}

/** The note in the middle, and its neighbours in a row each on both sides, so that no two labels meet. */
export function Graph({ nodes, edges }: OutputOf<'page'>['graph']): JSX.Element {
  const rows = Math.ceil((nodes.length - 1) / 2);
  const height = Math.max(60, 30 * rows + 10);
  const points = nodes.map((_, at): [number, number] => {
    const y = 30 * (Math.floor((at - 1) / 2) - (rows - 1) / 2);
    return at === 0 ? [0, 0] : [(at % 2 ? 1 : -1) * radius * Math.cos((1.2 * y) / (height / 2)), y];
  });
  return (
    <svg class="graph" viewBox={`-165 ${-height / 2} 330 ${height}`} aria-label="The links around this note">
      {edges.map(([from, to]) => {
        const [[x1, y1] = [0, 0], [x2, y2] = [0, 0]] = [points[from], points[to]];
        return (
          <line
            key={`${from} ${to}`}
            class={from === 0 || to === 0 ? 'near' : undefined}
            x1={x1}
            y1={y1}
            x2={x2}
            y2={y2}
          />
        );
      })}
      {nodes.map(({ path, title }, at) => {
        const [x, y] = points[at] ?? [0, 0];
        return (
          <a key={path} href={href('notes', path)} aria-label={title} class={at === 0 ? 'current' : undefined}>
            <title>{title}</title>
            <circle cx={x} cy={y} r={at === 0 ? 7 : 4.5} />
            {at > 0 && (
              <text x={x + 9 * Math.sign(x)} y={y} text-anchor={x > 0 ? 'start' : 'end'}>
                {shortened(title)}
              </text>
            )}
          </a>
        );
      })}
    </svg>
  );
}
