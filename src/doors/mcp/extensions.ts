import type { Home } from '../../services/home/open.js';
import type { GatewayExtension } from './extension.js';
import { pinsExtension, planExtension, secretsExtension } from './provenance.js';

export interface ExtensionSetup {
  readonly home: Home;
  readonly mandate: string;
  /** The credentials that the gateway holds for its server. It grows when a login is made or renewed. */
  readonly secrets: ReadonlySet<string>;
  /** The module that exports the quarantined model, for reader mode. */
  readonly reader?: string;
}

/** The extensions of `mandate proxy`, in the order in which they apply. */
export async function openExtensions({ home, mandate, secrets, reader }: ExtensionSetup): Promise<GatewayExtension[]> {
  const readers =
    reader === undefined ? [] : [await (await import('./reader.js')).readerExtension(home, mandate, reader)];
  return [pinsExtension(home, mandate), planExtension(home, mandate), ...readers, secretsExtension(secrets)];
}
