import { join } from 'node:path';
import { configJsonSchema } from '../../schemas/model/config-json-schema.ts';
import type { Repository } from '../git/repository.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';

/** Keeps the schema that gradline.yaml names in its first line. In Git's folder it is always this version's, and never litter. */
export function writeEditorSchema({ commonDir }: Repository): string {
  const path = join(commonDir, 'gradline', 'gradline.schema.json');
  const text = `${JSON.stringify(configJsonSchema(), null, 2)}\n`;
  if (readTextIfExists(path) !== text) writeDurably(path, text, 0o644);
  return path;
}
