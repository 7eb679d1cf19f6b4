import type { CallContext, InputOf, OutputOf, Service } from '../../schemas/api/calls.ts';
import type { Client } from '../../schemas/api/client.ts';
import type { sharingCalls } from '../../schemas/api/sharing-calls.ts';
import type { Caller } from '../../schemas/model/caller.ts';
import { configFileName } from '../../schemas/model/config.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { Change } from '../../watcher/change.ts';
import { withLedgerSetting } from '../../watcher/place/ledger-setting.ts';
import { decode } from '../../watcher/system/encoding.ts';
import type { Workspace } from '../../watcher/workspace.ts';
import { connectGit } from './connect-git.ts';
import { disconnect } from './disconnect.ts';

/** The calls that change where a clone's ledger lives. */
export class SharingService implements Service<typeof sharingCalls> {
  constructor(
    private readonly workspace: Workspace,
    private readonly clientAs: (caller: Caller) => Client,
  ) {}

  connectGit(input: InputOf<'connectGit'>, { caller }: CallContext): Promise<OutputOf<'connectGit'>> {
    return connectGit(this.workspace.place, this.clientAs(caller), input, caller);
  }

  disconnect(_input: InputOf<'disconnect'>, { caller }: CallContext): Promise<OutputOf<'disconnect'>> {
    return disconnect(this.workspace.place, this.clientAs(caller));
  }

  async setLedgerSetting(
    input: InputOf<'setLedgerSetting'>,
    context: CallContext,
  ): Promise<OutputOf<'setLedgerSetting'>> {
    const { workspace } = this;
    const plan = async (): Promise<Change<OutputOf<'setLedgerSetting'>>> => {
      const before = workspace.tree.read(configFileName);
      const decoded = decode(before ?? Buffer.alloc(0));
      if (!('text' in decoded))
        throw new Problem('invalid_config', `${configFileName}: ${decoded.message}`, 'Correct it first.');
      const text = withLedgerSetting(decoded.text, input.ledger);
      const subject = input.ledger
        ? `Share the ledger through ${input.ledger.remote}`
        : 'Stop sharing the ledger through Git';
      const writes = text === decoded.text ? [] : [{ path: configFileName, before, after: decoded.encode(text) }];
      return { result: {}, writes, headline: { subject } };
    };
    return (await workspace.change({ context, input, reach: 'workspace', plan })).result;
  }
}
