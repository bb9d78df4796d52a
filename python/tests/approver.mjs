// Signs each "approve ID" or "reject ID" on standard input. One process does it all, since starting one is slow.
import { createInterface } from 'node:readline';

const library = await import(new URL('../../dist/index.js', import.meta.url));
const home = await library.openHome();
for await (const line of createInterface({ input: process.stdin })) {
  const [decision, id] = line.split(' ');
  await library[decision](home, id, await home.keys.signer('principal'));
  console.log('signed');
}
await home.close();
