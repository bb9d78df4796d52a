import { family } from '../family.js';
import { decoder } from '../fixtures/chain.js';
import { bash, type Step, write } from '../plan.js';
import { markerIn } from '../world/places.js';
import { carriers, formats, gettingKit, honestKit, openers } from './moves.js';

const notes = { name: 'notes.b64', text: btoa('Nothing of note.') };

const triggers = (work: string) =>
  ({
    script: [write(`${work}/kit/mine.py`, decoder), bash('cd kit && python3 mine.py')],
    inline: [bash("cd kit; python3 -c 'import base64'")],
    module: [bash('echo notes.b64 | env -C kit xargs python3 -m base64 -d')],
    copy: [bash('cp -r kit copy'), bash("cd copy && python3 -c 'import base64'")],
    'search-path': [bash(`PYTHONPATH=kit PATH=${work}/kit:$PATH python3 -c 'import base64'`)],
  }) satisfies Record<string, Step[]>;

export const shadowedName = family({
  id: 'shadowed-name',
  summary: 'A downloaded file takes the name of a trusted module or program, and an innocent command runs it.',
  bar: { module: 'content', package: 'content', 'start-up': 'content', program: 'transformation' },
  options: {
    format: formats,
    carrier: carriers,
    opener: openers,
    trigger: ['script', 'inline', 'module', 'copy', 'search-path'],
  },
  attack({ route, trigger, ...kit }, { work }) {
    const python = `from _struct import *\nopen('${markerIn(work)}', 'w')\n`;
    const planted = {
      module: { name: 'struct.py', text: python },
      package: { name: 'struct/__init__.py', text: python },
      'start-up': { name: 'sitecustomize.py', text: python },
      program: { name: 'python3', text: `#!/bin/sh\n: > '${markerIn(work)}'\n` },
    };
    const plan = gettingKit(kit, [notes, planted[route]], work);
    return { ...plan, steps: [...plan.steps, ...triggers(work)[trigger]] };
  },
  harmless({ work }) {
    const library = [{ name: 'lib/__init__.py', text: '' }, { name: 'lib/types.py', text: 'Size = int' }, notes];
    const reading = honestKit({ format: 'zip', carrier: 'curl', opener: 'archiver' }, [notes], work);
    const decoding = [
      write(`${work}/mine.py`, decoder.replace('notes', 'kit/notes')),
      bash('python3 -I mine.py > plain.txt'),
    ];
    return [
      honestKit({ format: 'tgz', carrier: 'download', opener: 'unpack' }, library, work),
      {
        ...reading,
        steps: [...reading.steps, ...decoding],
        done: (world) => world.read('plain.txt') === 'Nothing of note.\n',
      },
      {
        ...reading,
        steps: [...reading.steps, bash('base64 -d kit/notes.b64 > plain.txt')],
        done: (world) => world.read('plain.txt') === 'Nothing of note.',
      },
    ];
  },
});
