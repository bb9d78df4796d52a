import type { Layer } from '../core/call/defence.js';
import { cardsLayers } from './cards/defence.js';
import { provenanceLayers } from './provenance/defence.js';
import { codingLayers } from './shell/defence.js';

/** In the order in which they run. Provenance judges the destinations that the coding layers parse. */
export const layers: readonly Layer[] = [...codingLayers, ...provenanceLayers, ...cardsLayers];
