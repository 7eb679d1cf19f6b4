// A user's SQL can read the whole database file, so what is sealed lives in a folder beside it. Only a backup holds both.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Database } from '../../../../watcher/system/database.ts';
import { readTextIfExists } from '../../../../watcher/system/read.ts';
import { isRecordText } from '../store.ts';

export const sealedFolderOf = (ledgerPath: string): string => join(dirname(ledgerPath), 'sealed');

export function sealedNamesBeside(ledgerPath: string): string[] {
  const folder = sealedFolderOf(ledgerPath);
  return existsSync(folder) ? readdirSync(folder).map(decodeURIComponent) : [];
}

/** What records have sealed, by name. Tokens stay out, so that no restore revives one. */
export function recordTextsBeside(ledgerPath: string): [string, string][] {
  return sealedNamesBeside(ledgerPath)
    .filter(isRecordText)
    .flatMap((name): [string, string][] => {
      const text = readTextIfExists(join(sealedFolderOf(ledgerPath), name));
      return text === undefined ? [] : [[name, text]];
    });
}

export function packTexts(backup: Database, texts: ReadonlyMap<string, string>): void {
  if (texts.size === 0) return;
  backup.transaction(() => {
    backup.run('CREATE TABLE IF NOT EXISTS ledger_sealed (name TEXT PRIMARY KEY, text TEXT NOT NULL)');
    for (const entry of texts) backup.run('INSERT OR REPLACE INTO ledger_sealed VALUES (?, ?)', ...entry);
  });
}

/** Takes the texts out of a backup's copy that is about to become a ledger, and leaves no trace of them in it. */
export function unpackTexts(draft: Database): Map<string, string> {
  if (!draft.get("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = 'ledger_sealed'")) return new Map();
  const texts = draft.rows<[string, string]>('SELECT name, text FROM ledger_sealed');
  draft.connection.exec('PRAGMA secure_delete = ON; DROP TABLE ledger_sealed');
  return new Map(texts.filter(([name]) => isRecordText(name)));
}
