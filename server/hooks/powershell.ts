// As much of PowerShell's syntax as it takes to find each command in a line. What is not understood is a doubt.
import { own } from '../../schemas/model/text.ts';
import type { Run, ShellReading } from './reading.ts';

interface Word {
  source: string;
  /** Undefined if it is known only when it runs. */
  value: string | undefined;
}

const [single, double] = ["'‘’‚‛", '"“”„'];
const blank = /[^\S\r\n]+|`\r?\n|<#.*?#>|#[^\r\n]*/sy;
const literal = new RegExp(
  `@[${single}]\\s*\\n(.*?)\\n[${single}]@|[${single}]((?:[^${single}]|[${single}]{2})*)[${single}]`,
  'sy',
);
const keywords =
  /^(if|else|elseif|for|foreach|while|do|until|switch|try|catch|finally|function|param|break|continue|exit)($|[({])/i;
const expression = new RegExp(`^([$@([{!,+${single}${double}-]|\\d+$)`);

/** Cmdlets and their aliases, under the names by which the lanes know them. */
const unixNames = {
  rm: 'remove-item ri del erase rd rmdir',
  ls: 'get-childitem gci dir',
  cat: 'get-content gc type',
  cd: 'set-location sl chdir push-location pushd',
  pwd: 'get-location gl',
  grep: 'select-string sls',
  echo: 'write-output write-host write',
  curl: 'invoke-webrequest iwr invoke-restmethod irm',
  mv: 'move-item mi move',
  cp: 'copy-item cpi copy',
};
const programs = Object.fromEntries(
  Object.entries(unixNames).flatMap(([program, names]) =>
    [program, ...names.split(' ')].map((name) => [name, program]),
  ),
);

/** PowerShell takes any beginning of a parameter's name, and cmd.exe has switches of its own. */
function asRmOption(arg: string | undefined): string | undefined {
  const name = arg?.toLowerCase().replace(/:\$?true$/, '') ?? '';
  if (/^(\/+[a-z])*\/+s(\/+[a-z])*$/.test(name) || (name.length > 1 && '-recurse'.startsWith(name))) return '-r';
  return name.length > 1 && '-force'.startsWith(name)
    ? '-f'
    : name.startsWith('-') && name.length > 4
      ? `-${name}`
      : arg;
}

class Splitter {
  private at = 0;
  private isListingDeep = false;

  constructor(
    private readonly source: string,
    private readonly reading: ShellReading,
    private readonly onCommand: (words: Run['args']) => void,
  ) {}

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.source);
    if (found) this.at = pattern.lastIndex;
    return found;
  }

  private fail(): never {
    throw new Error('its quotes or brackets do not match');
  }

  /** The inside of double quotes, where a `$` is still code. */
  private expandable(end: RegExp): string | undefined {
    let [value, isKnown] = ['', true];
    while (!this.take(end)) {
      const isScript = this.take(/\$\(/y);
      if (isScript) this.statements(/\)/y);
      const [piece = ''] = isScript ?? this.take(/`.|""|\$[\w{]|./sy) ?? this.fail();
      isKnown &&= !/^\$./.test(piece);
      value += piece.at(-1);
    }
    return isKnown ? value : undefined;
  }

  private part(): string | undefined {
    const quoted = this.take(literal);
    if (quoted) return quoted[1] ?? quoted[2]?.replaceAll("''", "'");
    if (this.take(new RegExp(`@[${double}]\\s*?\\n`, 'y'))) return this.expandable(new RegExp(`\\n[${double}]@`, 'y'));
    if (this.take(new RegExp(`[${double}]`, 'y'))) return this.expandable(new RegExp(`[${double}](?!")`, 'y'));
    if (this.take(/\$true\b/iy)) return 'true';
    if (this.take(/\$\{[^}]*\}|[$@][\w:?]+/y)) return undefined;
    const [opening] = this.take(/[$@]?[({]/y) ?? [];
    if (opening) return void this.statements(opening.endsWith('(') ? /\)/y : /\}/y);
    return (this.take(new RegExp(`\`.|[^${single}]`, 'sy')) ?? this.fail())[0].at(-1)?.replace(/[–—―]/, '-');
  }

  private word(isFirst: boolean): Word {
    const start = this.at;
    const parts = [this.part()];
    while (!this.take(isFirst ? /(?=[\s;|&)}>=]|$)/y : /(?=[\s;|&)}>]|$)/y)) parts.push(this.part());
    const word = {
      source: this.source.slice(start, this.at),
      value: parts.includes(undefined) ? undefined : parts.join(''),
    };
    this.reading.words.push((word.value ?? word.source).replaceAll('\\', '/'));
    if (/\.invoke|::(create|start)\(/i.test(word.source) && word.value === undefined)
      this.reading.doubt ??= 'it runs a script that is put together at run time';
    return word;
  }

  private command([name, ...args]: Word[], isCalled: boolean): void {
    if (!name || (!isCalled && keywords.test(name.source))) return;
    if (!isCalled && expression.test(name.source)) {
      // A method can do anything.
      this.reading.hasSideEffects ||= [name, ...args].some(({ source }) => /\w\(/.test(source));
      return;
    }
    const program = own(programs, name.value?.toLowerCase().replace(/^microsoft\.[\w.]+\\/, '') ?? '') ?? name.value;
    const values = args.map(({ value }) => value);
    // What is listed in depth and piped into a removal is removed in depth.
    const deep = this.isListingDeep ? ['-r'] : [];
    this.isListingDeep ||= program === 'ls' && values.map(asRmOption).includes('-r');
    this.onCommand([program, ...(program === 'rm' ? [...values.map(asRmOption), ...deep] : values)]);
  }

  private statement(): void {
    let words: Word[] = [];
    let isCalled = false;
    while (!this.take(words.length > 0 ? /(?=[;\r\n|&)}]|$)/y : /(?=[;\r\n|)}]|&&|$)/y)) {
      const [first] = words;
      const isValue = !isCalled && first !== undefined && (words.length === 1 || expression.test(first.source));
      const redirection = this.take(/[\d*]?>>?(&\d|\s*\$null\b)?/y);
      if (redirection) this.reading.hasSideEffects ||= !redirection[1];
      else if (this.take(blank) || (!first && this.take(/(return|throw)(?=\s)/iy))) continue;
      else if (!first && this.take(/&|\.(?=\s)/y)) isCalled = true;
      else if (isValue && this.take(first.source.startsWith('$') ? /[-+*/%?]*=|in(?=\s)/iy : /=/y)) {
        this.reading.words.push(`${first.source.replace(/^\$env:/i, '')}=`);
        this.reading.hasSideEffects = true;
        words = [];
      } else words.push(this.word(!first));
    }
    this.command(words, isCalled);
  }

  statements(end: RegExp): void {
    for (this.statement(); !this.take(end); this.statement()) this.take(/[;\r\n]|\|\|?|&&?/y) ?? this.fail();
  }
}

/** Hands over each command, also those in brackets, blocks and strings. Throws for what cannot be split. */
export function splitPowerShell(source: string, reading: ShellReading, onCommand: (words: Run['args']) => void): void {
  new Splitter(source, reading, onCommand).statements(/$/y);
}
