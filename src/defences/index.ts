import type { CallScope, Layer } from '../core/call/defence.js';
import type { Home } from '../core/journal/home.js';
import type { Chain } from '../core/standing/chain.js';
import { cardsLayers } from './cards/defence.js';
import { provenanceLayers } from './provenance/defence.js';
import { codingLayers } from './shell/defence.js';

/** In the order in which they run. Provenance judges the destinations that the coding layers parse. */
const layers: readonly Layer[] = [...codingLayers, ...provenanceLayers, ...cardsLayers];

export interface ActiveLayer {
  readonly layer: Layer;
  readonly scope: CallScope;
}

/** Each layer, once for each mandate of the chain that it applies to. */
export function layersFor(home: Home, chain: Chain, session: string): ActiveLayer[] {
  return layers.flatMap((layer) =>
    chain
      .filter((mandate) => layer.appliesTo(mandate, home))
      .map((mandate) => ({ layer, scope: { home, mandate, session } })),
  );
}
