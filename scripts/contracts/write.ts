import { writeFileSync } from 'node:fs';
import { compileContracts } from './compile.js';

writeFileSync('src/services/chain/compiled.ts', compileContracts());
