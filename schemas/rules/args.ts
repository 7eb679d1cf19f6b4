import type * as z from 'zod';
import type { Phrase } from '../model/remedy.ts';
import { oneLine } from '../model/text.ts';
import { invalidValue } from './fields.ts';

/** Makes the function that validates the arguments of a built-in type's operations. */
export function argsParser(
  hint: Phrase,
): <Schema extends z.ZodType>(schema: Schema, args: unknown) => z.output<Schema> {
  return (schema, args) => {
    const parsed = schema.safeParse(args);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    throw invalidValue(
      String(issue?.path[0] ?? ''),
      oneLine(`${issue?.path.join('.') || 'The arguments'}: ${issue?.message}.`, 300),
      hint,
    );
  };
}
