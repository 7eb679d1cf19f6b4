import * as z from 'zod';
import { configSchema } from './config.ts';
import { configHelp } from './config-help.ts';

type Shape = z.core.JSONSchema.JSONSchema;

/** Every key below a shape, each with its path. */
export function keysIn(shape: Shape | boolean | undefined, above: string[] = []): [path: string, shape: Shape][] {
  if (typeof shape !== 'object') return [];
  const named = Object.entries(shape.properties ?? {}).flatMap(([key, one]): [string, Shape][] =>
    typeof one === 'object' ? [[[...above, key].join('.'), one], ...keysIn(one, [...above, key])] : [],
  );
  const others = (shape.anyOf ?? []).flatMap((one) => keysIn(one, above));
  return [...named, ...keysIn(shape.additionalProperties, [...above, '*']), ...others];
}

/** The JSON Schema of gradline.yaml, for editors. Whether a type's parts agree with each other is beyond it. */
export function configJsonSchema(): Shape {
  const made = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      // Not every editor reads \p{L} in a pattern, and one that does not would refuse every name.
      if (jsonSchema.pattern?.includes('\\p')) jsonSchema.pattern = undefined;
    },
  });
  // Through text, so that keys of the same kind do not share one object.
  const schema: Shape = JSON.parse(JSON.stringify(made));
  for (const [path, shape] of keysIn(schema)) shape.description = configHelp[path];
  return { title: 'gradline.yaml', ...schema };
}
