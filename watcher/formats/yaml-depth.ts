import { limits } from '../../schemas/model/limits.ts';

/** Whether YAML nests past the limit, judged before a parser can recurse into it. */
export function nestsTooDeep(yaml: string): boolean {
  if (yaml.length < limits.nestingDepth) return false;
  const indents: number[] = [];
  let brackets = 0;
  for (const line of yaml.split(/\r\n?|\n/)) {
    const lead = /^(?:[ \t]|[-?:](?=\s))*/.exec(line)?.[0] ?? '';
    if (lead.length === line.length) continue;
    while ((indents.at(-1) ?? -1) >= lead.length) indents.pop();
    indents.push(lead.length);
    const depth = indents.length + lead.replace(/\s/g, '').length;
    if (depth > limits.nestingDepth) return true;
    for (const [bracket] of line.matchAll(/[[\]{}]/g)) {
      brackets = Math.max(0, brackets + ('[{'.includes(bracket) ? 1 : -1));
      if (brackets > limits.nestingDepth) return true;
    }
  }
  return false;
}
