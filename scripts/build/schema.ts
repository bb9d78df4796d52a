import { writeFileSync } from 'node:fs';
import { mandateJsonSchema } from '../../src/services/issuing/file/schema.js';

writeFileSync('mandate.schema.json', `${JSON.stringify(mandateJsonSchema(), null, 2)}\n`);
