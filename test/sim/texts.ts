// Reading and editing the simulation's files, with no help from the code under test.

export const field = (text, key) => new RegExp(`^${key}: (.*)$`, 'm').exec(text)?.[1];

export const lineEndOf = (text) => (text.includes('\r\n') ? '\r\n' : '\n');

export const withLine = (text, key, value) =>
  text
    .replace(new RegExp(`^${key}:.*\\r?\\n`, 'm'), '')
    .replace(/^title:.*\r?\n/m, `$&${key}: ${value}${lineEndOf(text)}`);

export const shows = (text, { status, owner, fields }) =>
  field(text, 'status') === status &&
  (field(text, 'owner') ?? null) === owner &&
  (field(text, 'priority') ?? 'normal') === fields.priority &&
  (field(text, 'due') ?? null) === fields.due;

/**
 * Each piece of prose has a number of its own, so that it can be followed. People type a `Line`, in a file that Git
 * ignores a `Secret`, and in the catalog a `Margin`. What an agent has gradline write is `Added`.
 */
export const piecesIn = (text = '') => text.match(/\b(Line|Secret|Margin|Added) \d+/g) ?? [];

export const isCatalog = (path) => path.startsWith('catalog/');
export const isJob = (path) => path.startsWith('reports/');
