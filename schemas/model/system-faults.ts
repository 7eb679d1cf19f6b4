// What an error of the operating system or of SQLite means, and the way out.
import { command, type Phrase, say } from './remedy.ts';

export interface SystemFault {
  code: 'unwritable' | 'unavailable';
  cause: string;
  wayOut: Phrase;
  /** Something has run out, so the fault is the machine's and says nothing about the file at hand. */
  isShortage?: boolean;
}

const shortage = (code: SystemFault['code'], cause: string, wayOut: string): SystemFault => ({
  code,
  cause,
  wayOut,
  isShortage: true,
});

const fewerFiles = 'Raise the limit with `ulimit -n 4096`, and start gradline again in that shell.';

/** By the error's code and then its system call, since inotify borrows the codes of a full disk and of too many files. */
const faults: [RegExp, SystemFault][] = [
  [
    /^ENOSPC watch$/,
    shortage(
      'unavailable',
      'This account has run out of inotify watches',
      'Raise the limit with `sudo sysctl fs.inotify.max_user_watches=524288`, or list big folders under ignore.',
    ),
  ],
  [
    /^EMFILE watch$/,
    shortage(
      'unavailable',
      'This account has run out of inotify instances, or this process of open files',
      'Close other programs that watch files, or raise the limit with `sudo sysctl fs.inotify.max_user_instances=1024` or `ulimit -n 4096`.',
    ),
  ],
  [/^EMFILE /, shortage('unavailable', 'This process has too many open files', fewerFiles)],
  [/^ENFILE /, shortage('unavailable', 'The system has too many open files', 'Close other programs.')],
  [
    /^EAGAIN spawn/,
    shortage(
      'unavailable',
      'No more processes can be started',
      "Close other programs, or raise the limit of processes: `ulimit -u`, or the container's.",
    ),
  ],
  [
    /^(ENOMEM|SQLITE_NOMEM|SQLITE_IOERR_NOMEM|ERR_MEMORY_ALLOCATION_FAILED) /,
    shortage('unavailable', 'Memory has run out', "Close other programs, or raise the container's limit of memory."),
  ],
  [
    // Node 20 has no name for it, and gives the number that Linux or macOS has.
    /^(EDQUOT|Unknown system error -(122|69)) /,
    shortage(
      'unwritable',
      "This account's disk quota is used up",
      'Delete some of your files, or ask for a larger quota. Nothing was lost.',
    ),
  ],
  [
    /^EFBIG /,
    shortage(
      'unwritable',
      'A file would pass the limit on the size of files',
      'Raise it with `ulimit -f unlimited`, or use a disk that takes larger files. Nothing was lost.',
    ),
  ],
  [
    /^(ENOSPC|SQLITE_FULL) /,
    shortage('unwritable', 'The disk is full', 'Free some space, or inodes if `df -i` shows none. Nothing was lost.'),
  ],
  [
    /^EROFS /,
    {
      code: 'unwritable',
      cause: 'The folder is read-only here',
      wayOut: 'In a sandbox, leave this to gradline outside it. Otherwise check how the disk is mounted.',
    },
  ],
  [
    /^(EACCES|EPERM|SQLITE_READONLY|SQLITE_PERM)/,
    {
      code: 'unwritable',
      cause: 'Permission was denied',
      wayOut: 'Check the owner and the permissions of the file and its folder.',
    },
  ],
  [
    /^(ENOTDIR|EEXIST mkdir)/,
    { code: 'unwritable', cause: 'A file is where a folder should be', wayOut: 'Move it away.' },
  ],
  // SQLite keeps the system's own reason to itself.
  [
    /^SQLITE_CANTOPEN/,
    {
      code: 'unwritable',
      cause: 'A database cannot be opened',
      wayOut:
        'Check the permissions of its folder, the free space and inodes, and the limit of open files (`ulimit -n`).',
    },
  ],
  [
    /^(EIO|SQLITE_IOERR)/,
    {
      code: 'unwritable',
      cause: 'The disk failed or is full',
      wayOut: "Check the disk, its free space, this account's quota and `ulimit -f`.",
    },
  ],
  [
    /^SQLITE_BUSY/,
    {
      code: 'unavailable',
      cause: 'The database stayed locked',
      wayOut: say`Close whatever holds it open for writing. If that is a suspended gradline, ${command('doctor')} names it.`,
    },
  ],
];

export function systemFaultOf(error: unknown): SystemFault | undefined {
  if (!(error instanceof Error && 'code' in error)) return undefined;
  const signature = `${error.code} ${'syscall' in error ? error.syscall : ''}`;
  return faults.find(([pattern]) => pattern.test(signature))?.[1];
}

/** For where a failure is otherwise blamed on one file, or passed over. */
export function throwIfShortage(error: unknown): void {
  if (systemFaultOf(error)?.isShortage) throw error;
}
