import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure, InputError, quoted } from '../../core/operation/index.js';
import type { Did, Signer, Statement } from '../../core/pure.js';
import type { Home } from '../home/open.js';
import { createFile, loadFile, saveFile, takeFile } from './files.js';
import { dealShares, finishKey, type GroupKey, type PendingKey, startKey } from './frost/keygen.js';
import type { Roster } from './frost/roster.js';
import { combineShares, commitToSign, type NonceVault, signShare } from './frost/signing.js';

/** One member's side of a FROST group, with its secrets kept in that member's home. */
export class GroupMember {
  private readonly folder: string;
  private readonly vault: NonceVault;

  constructor(
    private readonly home: Home,
    private readonly group: string,
  ) {
    if (!/^[a-z0-9][a-z0-9_-]{0,63}$/.test(group)) {
      throw new InputError(`${quoted(group)} cannot name a group. Use lower-case letters, digits, "-" and "_".`);
    }
    this.folder = join(home.path, 'frost', group);
    // Apart from the shares, so that a backup can leave them out: a restored nonce could be used again.
    const nonces = (id: string): string => join(home.path, 'frost-nonces', `${id}.json`);
    this.vault = { keep: (id, pair) => saveFile(nonces(id), pair), take: (id) => takeFile(nonces(id)) };
  }

  async start(roster: Roster, signer: Signer): Promise<Statement> {
    if (await loadFile(this.path('key'))) throw this.exists();
    const { pending, message } = await startKey(roster, signer, this.home.clock());
    await saveFile(this.path('pending'), pending);
    return message;
  }

  async deal(messages: readonly unknown[]): Promise<Statement> {
    const before = await this.pending();
    const { pending, message } = await dealShares(before, messages, await this.signer(before.me), this.home.clock());
    await saveFile(this.path('pending'), pending);
    return message;
  }

  async finish(messages: readonly unknown[]): Promise<GroupKey> {
    const key = await finishKey(await this.pending(), messages, this.home.clock());
    const created = await createFile(this.path('key'), key);
    await rm(this.path('pending'), { force: true });
    if (!created) throw this.exists();
    return key;
  }

  async key(): Promise<GroupKey> {
    const key = await loadFile<GroupKey>(this.path('key'));
    if (!key) throw new InputError(`This home has no share of ${this.group}. See \`mandate frost --help\`.`);
    return key;
  }

  async commit(statement: Statement): Promise<Statement> {
    const key = await this.key();
    return commitToSign({ key, statement, now: this.home.clock() }, await this.signer(key.me), this.vault);
  }

  async sign(statement: Statement, messages: readonly unknown[]): Promise<Statement> {
    const key = await this.key();
    return signShare({ key, statement, now: this.home.clock() }, messages, await this.signer(key.me), this.vault);
  }

  async combine(statement: Statement, messages: readonly unknown[]): Promise<Statement> {
    return combineShares({ key: await this.key(), statement, now: this.home.clock() }, messages);
  }

  private path(file: 'key' | 'pending'): string {
    return join(this.folder, `${file}.json`);
  }

  private async pending(): Promise<PendingKey> {
    const pending = await loadFile<PendingKey>(this.path('pending'));
    if (pending) return pending;
    if (await loadFile(this.path('key'))) throw this.exists();
    throw new InputError(`Run \`mandate frost start ${this.group}\` first.`);
  }

  private async signer(did: Did): Promise<Signer> {
    const signer = await this.home.keys.signerFor(did);
    if (!signer) throw new Failure('key_unavailable', `This home no longer holds ${did}, your key in the group.`);
    return signer;
  }

  private exists(): InputError {
    return new InputError(`This home already has a share of ${this.group}. See \`mandate frost show ${this.group}\`.`);
  }
}
