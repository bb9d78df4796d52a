// A program of its own, which runs only when the guard has died: node keeper.cjs FOLDER [FIRST-PROCESS-INSIDE]
import { readFileSync, writeFileSync } from 'node:fs';
import { endOf } from '../processes.js';
import { finish, recordIn } from './record.js';

const [folder = '', ...inside] = process.argv.slice(2);

void endOf(inside.map((id) => ({ id: Number(id) }))).then(() => {
  const { messages } = finish(folder, JSON.parse(readFileSync(recordIn(folder), 'utf8')));
  if (messages.length > 0) writeFileSync(`${folder}.told`, messages.join('\n'));
});
