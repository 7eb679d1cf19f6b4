import { readFileSync } from 'node:fs';
import { parseConfig } from '../../watcher/place/config.ts';
import { packageFile } from '../../watcher/system/package-files.ts';

export const settleMs = 300;

const config = readFileSync(packageFile('workspace-template/gradline.yaml'), 'utf8')
  .replace(/^ *#.*\n/gm, '')
  .replace(/^git:.*/m, `git: { mode: commit, quiet: 500ms, max_wait: 3s }\nsettle: ${settleMs}ms`);
const withRules = (text) => ({ config: text, rules: parseConfig(text).rules });

export const template = withRules(config);
export const takingEdits = withRules(config.replace('    lease:', '    on_edit: request\n$&'));
