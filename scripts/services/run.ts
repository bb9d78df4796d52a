// Real clients against real servers, with the broker and without. Every key is fake, and every server is on loopback.
// Each other file here is a scene, whose default export takes a `Stage`. Name scenes to run only those.
import { readdirSync } from 'node:fs';
import { Stage } from './stage.js';

const scenes = readdirSync(import.meta.dirname)
  .map((file) => file.replace(/\.ts$/, ''))
  .filter((name) => name !== 'run' && name !== 'stage');
const named = process.argv.slice(2);
const unknown = named.find((name) => !scenes.includes(name));
if (unknown) throw new Error(`There is no scene ${unknown}. There are ${scenes.join(', ')}.`);

for (const name of named.length > 0 ? named : scenes) {
  const stage = new Stage(name);
  const { default: scene } = await import(`./${name}.js`);
  await scene(stage).finally(() => stage.close());
}
