// The program's bundle has this in place of zod. Building all of gradline's schemas is a third of what a short command
// costs, and a command uses few of them. So a schema is only a recipe until something other than a builder is asked of it.

import * as zod from 'zod';

export * from 'zod';

type Builder = (...args: unknown[]) => unknown;

/** The methods that make one schema of another. One that is missing here works too, and merely builds sooner. */
const builders = new Set<PropertyKey>(
  `array catch default describe exclude extend int length max meta min nonnegative nullable nullish omit optional partial
  pick positive prefault refine regex transform trim unwrap`.split(/\s+/),
);
const recipes = new WeakMap<object, () => object>();

/** Arguments with the real schemas in them, so that zod itself never meets a stand-in. */
function built(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const recipe = recipes.get(value);
  if (recipe) return recipe();
  if (Array.isArray(value)) return value.map(built);
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, built(member)]));
}

const traps: ProxyHandler<{ schema(): object }> = {
  get: ({ schema }, key) =>
    builders.has(key)
      ? deferring((...args) => (Reflect.get(schema(), key) as Builder).apply(schema(), args))
      : Reflect.get(schema(), key),
  has: ({ schema }, key) => key in schema(),
};

function deferring(make: (...args: never[]) => unknown): Builder {
  return (...args) => {
    let made: object | undefined;
    const schema = (): object => {
      made ??= (make as Builder)(...args.map(built)) as object;
      return made;
    };
    const standIn = new Proxy({ schema }, traps);
    recipes.set(standIn, schema);
    return standIn;
  };
}

export const array = deferring(zod.array);
export const boolean = deferring(zod.boolean);
export const discriminatedUnion = deferring(zod.discriminatedUnion);
export const hex = deferring(zod.hex);
export const int = deferring(zod.int);
export const literal = deferring(zod.literal);
export const looseObject = deferring(zod.looseObject);
export const number = deferring(zod.number);
export const object = deferring(zod.object);
export const record = deferring(zod.record);
export const strictObject = deferring(zod.strictObject);
export const string = deferring(zod.string);
export const stringbool = deferring(zod.stringbool);
export const tuple = deferring(zod.tuple);
export const union = deferring(zod.union);
export const unknown = deferring(zod.unknown);
export const uuid = deferring(zod.uuid);
const enumOf = deferring(zod.enum);

export { enumOf as enum };

export const toJSONSchema = (schema: zod.ZodType, options?: object): unknown =>
  zod.toJSONSchema(built(schema) as zod.ZodType, options);
