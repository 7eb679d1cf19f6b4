import { join } from 'node:path';
import { configJsonSchema } from '../../schemas/model/config-json-schema.ts';
import type { Repository } from '../git/repository.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';
import { toWorkspacePath } from '../tree/paths.ts';

/** Keeps the schema that gradline.yaml names in its first line. In Git's folder it is always this version's, and never litter. */
export function writeEditorSchema({ commonDir }: Repository): string {
  const path = join(commonDir, 'gradline', 'gradline.schema.json');
  const text = `${JSON.stringify(configJsonSchema(), null, 2)}\n`;
  if (readTextIfExists(path) !== text) writeDurably(path, text, 0o644);
  return path;
}

/** The line of a gradline.yaml in this folder that names the schema. */
export function schemaComment(root: string, repository: Repository): string {
  const path = toWorkspacePath(root, writeEditorSchema(repository));
  return `# yaml-language-server: $schema=${path.replace(/^(?!\.\.\/)/, './')}`;
}
