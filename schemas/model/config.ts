import * as z from 'zod';
import { durationSchema } from './duration.ts';
import { isWorkspacePath } from './record.ts';
import { rulesShape, textsSchema } from './type.ts';

export const configFileName = 'gradline.yaml';

const folderHelp = 'expected a folder inside the workspace';
const tidyFolder = (folder: string): string => folder.replace(/^\.\/(?=.)|\/+$/g, '').normalize('NFC');
const layerSchema = textsSchema
  .transform((folders) => folders.map(tidyFolder))
  .refine((folders) => folders.every((folder) => folder === '.' || isWorkspacePath(folder)), folderHelp);

const gitModeSchema = z.enum(['commit', 'snapshot', 'off']);
export type GitMode = z.infer<typeof gitModeSchema>;

/** The name of a remote, and never a URL or a path: the file comes with a clone. */
export const remoteNameSchema = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.@+/-]{0,99}$/u, "expected the name of one of the clone's remotes, such as origin");

/** A name that is not a whole ref is a branch's. */
export const refNameSchema = z
  .string()
  .regex(/^\w[\w-]*([./]\w[\w-]*)*(?<!\.lock)$/, 'expected a ref such as refs/heads/gradline-ledger')
  .max(200)
  .transform((name) => (name.startsWith('refs/') ? name : `refs/heads/${name}`));

export const ledgerSettingSchema = z.strictObject({ remote: remoteNameSchema, ref: refNameSchema.optional() });
export type LedgerSetting = z.infer<typeof ledgerSettingSchema>;

const settingsShape = {
  ledger: ledgerSettingSchema.optional(),
  layers: z
    .strictObject({
      raw: layerSchema.default(['raw']),
      compiled: layerSchema.default(['compiled']),
      catalog: z.string().transform(tidyFolder).refine(isWorkspacePath, folderHelp).default('catalog'),
    })
    .prefault({}),
  keys: z
    .strictObject({
      sources: textsSchema.default(['sources']),
      links: textsSchema.default([]),
      kind: z.string().default('type'),
    })
    .prefault({}),
  catalog: z.strictObject({ links: z.boolean().default(true) }).prefault({}),
  templates: layerSchema.default([]),
  ignore: textsSchema.default([]),
  settle: durationSchema.optional(),
  jobs: z.strictObject({ language: z.enum(['en', 'zh']).optional() }).prefault({}),
  memory: z
    .strictObject({
      budget: z.int().positive().default(8000),
      tags: textsSchema.optional(),
      dated: z.boolean().default(false),
    })
    .prefault({}),
  git: z
    .strictObject({
      mode: gitModeSchema.default('commit'),
      quiet: durationSchema.default('5s'),
      max_wait: durationSchema.default('60s'),
      trailers: z.boolean().default(false),
    })
    .prefault({}),
};

/** The part of the configuration that takes effect on save. */
export const settingsSchema = z.strictObject(settingsShape);
export type Settings = z.infer<typeof settingsSchema>;

export const configSchema = z.strictObject({
  version: z.literal([1, '1'], {
    error: ({ input }) =>
      input === undefined ? 'it is missing; add the line `version: 1`' : 'this gradline reads version 1',
  }),
  id: z.union([z.string(), z.number()], 'expected the id that `gradline init` wrote'),
  ...settingsShape,
  ...rulesShape,
});
