// The names that a program may rely on, found by asking a built gradline: a line for each.
import { join } from 'node:path';
import { connectMcp } from './mcp.ts';
import { Daemon, run } from './processes.ts';
import { tempFolder } from './space.ts';

async function commandsOf(program, words = []) {
  const { stdout } = await run(process.execPath, [program, ...words, '--help']);
  const [own] = stdout.slice(stdout.indexOf('Usage:')).split(/^Global Options:.*?\n\n|^Global Options:.*/ms);
  const flags = [...own.matchAll(/^ {2}(?:-\w, )?(--?[\w-]+)/gm)]
    .map(([, flag]) => flag)
    .filter((flag) => flag !== '--help');
  const lines = [words, ...flags.map((flag) => [...words, flag])].map((line) => ['gradline', ...line].join(' '));
  const listed = stdout.slice(stdout.indexOf('Options:')).replace(/^Arguments:.*?\n\n/ms, '');
  for (const [, name] of listed.matchAll(/^ {2}(?!help |gradline )([a-z][\w-]*)(?= [[< ])/gm))
    lines.push(...(await commandsOf(program, [...words, name])));
  return lines;
}

/** The members of a shape at every depth, and the values that it lists. A named shape has lines of its own. */
function membersOf(shape, at, marksRequired) {
  if (typeof shape !== 'object' || !shape) return [];
  const below = (one, path = at) => membersOf(one, path, marksRequired);
  const tagOf = (one) => Object.values(one.properties ?? {}).find((member) => member.const !== undefined)?.const;
  return [
    ...(shape.enum ?? []).map((value) => `${at}=${value}`),
    ...Object.entries(shape.properties ?? {}).flatMap(([key, one]) => [
      `${at} ${key}`,
      ...(marksRequired && shape.required?.includes(key) ? [`${at} ${key}!`] : []),
      ...below(one, `${at} ${key}`),
    ]),
    ...(shape.anyOf ?? shape.oneOf ?? []).flatMap((one) =>
      tagOf(one) ? [`${at} (${tagOf(one)})`, ...below(one, `${at} (${tagOf(one)})`)] : below(one),
    ),
    ...[shape.items, shape.additionalProperties].flatMap((one) => below(one)),
  ];
}

function routesOf({ paths, components }) {
  const bodyOf = (part) => Object.values(part?.content ?? {})[0]?.schema;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { operationId, parameters = [], requestBody, responses }]) => {
      const at = `${operationId}()`;
      const answer = Object.entries(responses).find(([status]) => status < 300)?.[1];
      return [
        at,
        `${at} is ${method.toUpperCase()} ${path}`,
        ...parameters.flatMap(({ name, required }) =>
          name ? [`${at} ${name}`, ...(required ? [`${at} ${name}!`] : [])] : [],
        ),
        ...membersOf(bodyOf(requestBody), at, true),
        ...membersOf(bodyOf(answer), `${at} gives`, false),
      ];
    }),
  );
  return [...routes, ...Object.entries(components.schemas).flatMap(([name, shape]) => membersOf(shape, name, false))];
}

/** A line that ends in `!` is something that a caller must give. */
export async function surfaceOf(program) {
  const root = join(tempFolder(), 'space');
  const daemon = await new Daemon(join(root, '..'), [root], {}, 'start', program).ready();
  const api = await fetch(`${daemon.url}/v1/openapi.json`)
    .then((response) => response.json())
    .finally(() => daemon.stop());
  const { tools } = await (await connectMcp(root, [], program)).client.listTools();
  const settings = (await run(process.execPath, [program, 'rules', 'schema'], { cwd: root })).json;
  const library = join(program, '../library/index.js');
  const script =
    'import(url.pathToFileURL(process.argv[1])).then((names) => console.log(JSON.stringify(Object.keys(names))))';
  const lines = [
    ...(await commandsOf(program)),
    ...routesOf(api),
    ...tools.flatMap(({ name, inputSchema }) => [`tool ${name}`, ...membersOf(inputSchema, `tool ${name}`, true)]),
    ...membersOf(settings, 'gradline.yaml', true),
    ...(await run(process.execPath, ['-e', script, library])).json.map((name) => `export ${name}`),
  ];
  return [...new Set(lines)].sort();
}
