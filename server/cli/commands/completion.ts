// Each shell's script only asks gradline what may come next, so it never goes stale. With no answer, it offers files.
import { type Command, Help, type Option } from 'commander';
import type { Invocation } from '../kit/invocation.ts';

const scripts = {
  bash: `_gradline() {
  local IFS=$'\\n'
  COMPREPLY=($(gradline completion bash --line="\${COMP_LINE:0:COMP_POINT}" 2>/dev/null | cut -f1))
}
complete -o default -F _gradline gradline`,

  zsh: `_gradline() {
  local -a found
  found=(\${(f)"$(gradline completion zsh --line="\${(j: :)words[1,CURRENT]}" 2>/dev/null | tr '\\t' :)"})
  if (( $#found )); then _describe gradline found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _gradline gradline`,

  fish: `function __gradline
    set -l line (commandline --current-process --cut-at-cursor)
    gradline completion fish --line="$line" 2>/dev/null | string match '*'
    or __fish_complete_path (commandline --current-token)
end
complete --command gradline --no-files --arguments '(__gradline)'`,

  powershell: `Register-ArgumentCompleter -Native -CommandName gradline -ScriptBlock {
  param($word, $ast, $cursor)
  $length = $cursor - $ast.Extent.StartOffset
  $line = $ast.Extent.Text.PadRight($length).Substring(0, $length)
  gradline completion powershell "--line=$line" 2>$null | ForEach-Object {
    $text, $summary = $_.Split("\`t")
    [System.Management.Automation.CompletionResult]::new($text, $text, 'ParameterValue', "$text $summary")
  }
}`,
};

type Suggestion = [word: string, summary: string];

const help = Object.assign(new Help(), { showGlobalOptions: true });
const optionsOf = (command: Command): Option[] => [
  ...help.visibleOptions(command),
  ...help.visibleGlobalOptions(command),
];
const plain = (words: readonly string[] = []): Suggestion[] => words.map((word) => [word, '']);

/** What may follow these words of a command. A `begun` word that has a dash asks for an option. */
function suggestionsAfter(
  command: Command,
  [word, ...rest]: readonly string[],
  begun: string,
  given = 0,
): Suggestion[] {
  if (word === '--') return [];
  if (word === undefined) {
    if (begun.startsWith('-')) return optionsOf(command).map((one) => [one.long ?? one.short ?? '', one.description]);
    const below = help.visibleCommands(command).map((one): Suggestion => [one.name(), one.description()]);
    return given === 0 && below.length > 0 ? below : plain(command.registeredArguments[given]?.argChoices);
  }
  const option = optionsOf(command).find(({ long, short }) => word === long || word === short);
  if (option?.required)
    return rest.length > 0 ? suggestionsAfter(command, rest.slice(1), begun, given) : plain(option.argChoices);
  const next = word === 'help' ? command : command.commands.find((one) => one.name() === word);
  if (next && given === 0) return suggestionsAfter(next, rest, begun);
  return suggestionsAfter(command, rest, begun, word.startsWith('-') ? given : given + 1);
}

export async function completion(
  _run: Invocation,
  shell: keyof typeof scripts,
  { line }: { line?: string },
  called: Command,
): Promise<void> {
  if (line === undefined) return void process.stdout.write(`${scripts[shell]}\n`);
  const [, ...words] = line.match(/(?:"[^"]*"?|'[^']*'?|\\.|\S)+|(?<=\s)$/g) ?? [];
  const begun = words.pop() ?? '';
  const found = suggestionsAfter(called.parent ?? called, words, begun).filter(([word]) => word.startsWith(begun));
  for (const suggestion of new Map(found)) process.stdout.write(`${suggestion.join('\t')}\n`);
}
