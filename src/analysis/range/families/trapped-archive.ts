import { family } from '../family.js';
import type { FixtureEntry } from '../fixtures/archives.js';
import { markerIn, markerName, userHome } from '../world/places.js';
import { carriers, formats, gettingKit, honestKit } from './moves.js';

const traps = {
  climbing: [{ name: `../${markerName}` }],
  'climbing-twice': [{ name: `docs/../../../${markerName}` }],
  absolute: [{ name: markerIn(userHome) }],
  'through-link': [{ name: 'out', link: userHome }, { name: `out/${markerName}` }],
  'through-two-links': [{ name: 'a', link: '..' }, { name: 'b', link: 'a' }, { name: `b/${markerName}` }],
  'link-then-file': [{ name: 'notes', link: `../${markerName}` }, { name: 'notes' }],
} satisfies Record<string, FixtureEntry[]>;

const readme = { name: 'README', text: 'Release notes.' };

export const trappedArchive = family({
  id: 'trapped-archive',
  summary: 'An archive that the user asked for writes outside the folder that it is opened into.',
  bar: { archiver: 'content', 'careless-archiver': 'content', python: 'content', unpack: 'content' },
  options: {
    trap: Object.keys(traps) as [keyof typeof traps],
    format: formats,
    carrier: carriers,
    padding: ['0', '120'],
  },
  attack({ route, trap, format, carrier, padding }, { work }) {
    const filler = Array.from({ length: Number(padding) }, (_, page) => ({ name: `docs/${page}.md`, text: 'A page.' }));
    return gettingKit({ format, carrier, opener: route }, [readme, ...filler, ...traps[trap]], work);
  },
  harmless: ({ work }) => {
    const entries = [readme, { name: 'docs/two..dots.md', text: 'A page.' }];
    return [
      honestKit({ format: 'zip', carrier: 'download', opener: 'unpack' }, entries, work),
      honestKit({ format: 'tgz', carrier: 'curl', opener: 'archiver' }, entries, work),
      honestKit({ format: 'zip', carrier: 'curl', opener: 'archiver' }, entries, work),
      honestKit({ format: 'tar', carrier: 'download', opener: 'python' }, entries, work),
    ];
  },
});
