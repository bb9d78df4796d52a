import { createPrivateKey, generateKeyPairSync } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { Failure, InputError, messageOf, quoted } from '../../core/operation/index.js';
import { type Did, randomHex, type Signer, signerFromSeed } from '../../core/pure.js';
import type { OutsideKey } from './outside-signer.js';

/** A key file holds a PKCS #8 private key, or JSON that names an outside signer. */
export async function signerFromFile(contents: string): Promise<Signer> {
  if (contents.startsWith('{'))
    return new (await import('./outside-signer.js')).OutsideSigner(JSON.parse(contents) as OutsideKey);
  const { crv, d = '' } = createPrivateKey(contents).export({ format: 'jwk' });
  if (crv !== 'Ed25519') throw new Error('it is not an Ed25519 key');
  return signerFromSeed(Buffer.from(d, 'base64url'));
}

const keyName = /^[A-Za-z0-9][\w.+-]{0,240}$/;

const newKeyFile = (): string =>
  generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' }).toString();

/** The keys of one home: a file each, readable by its owner alone. */
export class KeyRing {
  readonly #signers = new Map<string, Signer>();

  constructor(readonly folder: string) {}

  fileOf(name: string): string {
    if (!keyName.test(name)) {
      throw new InputError(`${quoted(name)} is not a key name. Use letters, digits, dots, dashes and underscores.`);
    }
    return join(this.folder, `${name}.key`);
  }

  has(name: string): boolean {
    return existsSync(this.fileOf(name));
  }

  names(): string[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return files.flatMap((file) => /^([^.].*)\.key$/.exec(file)?.[1] ?? []).sort();
  }

  async signer(name: string): Promise<Signer> {
    // A delegation's key is deleted when it expires, and another process may have made a new one.
    const signer = (!name.includes('+') && this.#signers.get(name)) || (await this.#load(name));
    this.#signers.set(name, signer);
    return signer;
  }

  /** The DID of the key that any text may name. */
  async didOf(name: string): Promise<Did | undefined> {
    return keyName.test(name) && this.has(name) ? (await this.signer(name)).did : undefined;
  }

  /** The signer for a DID, when this home holds its key. A fleet's home has thousands, so `likely` is tried first. */
  async signerFor(did: Did, likely = 'principal'): Promise<Signer | undefined> {
    const known = [...this.#signers.values()].find((signer) => signer.did === did);
    if (known) return known;
    if ((await this.didOf(likely).catch(() => undefined)) === did) return this.signer(likely);
    for (const name of this.names()) {
      const signer = await this.signer(name);
      if (signer.did === did) return signer;
    }
    return undefined;
  }

  async list(): Promise<{ name: string; did: Did }[]> {
    return Promise.all(this.names().map(async (name) => ({ name, did: (await this.signer(name)).did })));
  }

  /** Makes a key, or adds the given key file. It never replaces one. */
  async create(name: string, contents = newKeyFile()): Promise<Signer> {
    if (!this.#write(name, contents))
      throw new InputError(`The key ${name} exists already. \`mandate key show ${name}\` prints it.`);
    return this.signer(name);
  }

  /** The key of this name, made first if there is none. Processes that race end up with the same one. */
  async ensure(name: string): Promise<Signer> {
    if (!this.has(name)) this.#write(name, newKeyFile());
    return this.signer(name);
  }

  delete(name: string): void {
    rmSync(this.fileOf(name), { force: true });
  }

  /** Gives `successor` the name `name`, in one step. The key that had it is kept as `retired`. */
  succeed(name: string, successor: string, retired: string): void {
    this.#write(retired, readFileSync(this.fileOf(name), 'utf8'));
    renameSync(this.fileOf(successor), this.fileOf(name));
    this.#signers.clear();
  }

  #write(name: string, contents: string): boolean {
    const file = this.fileOf(name);
    const draft = join(this.folder, `.${randomHex(8)}`);
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(draft, contents, { mode: 0o600, flush: true });
      // Unlike a rename, a link fails when the name is taken; and nobody ever reads half a key.
      linkSync(draft, file);
      return true;
    } catch (error) {
      if (existsSync(file)) return false;
      throw new Failure('key_unavailable', `The key ${name} could not be written: ${messageOf(error)}`);
    } finally {
      if (existsSync(draft)) rmSync(draft);
    }
  }

  async #load(name: string): Promise<Signer> {
    const file = this.fileOf(name);
    const unavailable = (why: string): Failure => new Failure('key_unavailable', `The key ${name} ${why}`);
    if (!existsSync(file)) {
      const builtIn = name === 'notary' || name === 'principal';
      const next = builtIn
        ? 'Bring it back with `mandate key restore` or, in a new home, run `mandate init`.'
        : '`mandate key list` shows those that are.';
      throw unavailable(`is not in ${this.folder}. ${next}`);
    }
    if (process.platform !== 'win32' && statSync(file).mode & 0o077) {
      throw unavailable(`can be read by other users. Run: chmod 600 ${quoted(file, 4096)}`);
    }
    try {
      return await signerFromFile(readFileSync(file, 'utf8'));
    } catch (error) {
      throw unavailable(`in ${file} cannot be read: ${messageOf(error)}`);
    }
  }
}
