import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { itemsOf } from '../../../src/services/gate/sources/document.js';
import { hasProgram, hasShared, shared } from '../../support/outside.js';
import { gated, rss } from './support.js';

/** Python's own XML and JSON parsers, which share nothing with ours. */
const oracle = `
import html, json, re, sys, xml.etree.ElementTree as tree
def entries(path):
    data = open(path, 'rb').read()
    if data.lstrip().startswith(b'{'):
        return [(item['title'], item['url']) for item in json.loads(data)['items']]
    # The one feed that declares no encoding and is not UTF-8.
    root = tree.fromstring(data.decode('cp1252') if 'uolNoticias' in path else data)
    def fields(item):
        own = item.tag[:item.tag.find('}') + 1]
        title = item.find(own + 'title')
        link = next(link for link in item.findall(own + 'link') if link.get('rel', 'alternate') == 'alternate')
        return (html.unescape(title.text) if title.get('type') == 'html' else title.text), link.get('href') or link.text
    return [fields(item) for item in root.iter() if re.search(r'(^|})(item|entry)$', item.tag)]
print(json.dumps([dict(title=' '.join(title.split()), link=link.strip()) for path in sys.argv[1:] for title, link in entries(path)]))
`;

test.skipIf(!hasShared || !hasProgram('python3'))(
  'every real feed ingests with the right titles, links and accents',
  async () => {
    const files = readdirSync(shared('vectors/feeds')).map((name) => shared('vectors/feeds', name));
    const expected = JSON.parse(execFileSync('python3', ['-c', oracle, ...files], { encoding: 'utf8' }));
    const { read, cards } = await gated([...new Set<string>(expected.map(({ title }) => title.split(' ')[0]))]);
    expect(await read(files)).toMatchObject(files.map(() => ({ status: 'read' })));
    const all = await cards();
    expect(all.map(({ title, link }) => ({ title, link }))).toEqual(expected);
    expect(all.map(({ title }) => title)).toContain('bash - Expansão de Parâmetros');
    expect(JSON.stringify(all)).not.toMatch(/\ufffd|Ã[©£§¼]/);
  },
);

const itemsIn = (bytes, place = 'https://feed.test/news/feed', contentType = '') => [
  ...itemsOf({ place, bytes: Buffer.from(bytes), contentType }),
];

test('a feed reads the same however it was saved', () => {
  const feed = rss(['Café &amp; “thé”']);
  const declared = (name) => `<?xml version="1.0" encoding="${name}"?>\r\n${feed}`;
  const saved = [
    `\ufeff\r\n\r\n${declared('UTF-8')}`,
    Buffer.from(`\ufeff${declared('UTF-16')}`, 'utf16le'),
    Buffer.from(declared('ISO-8859-1').replace('“', '\x93').replace('”', '\x94'), 'latin1'),
  ];
  for (const bytes of saved) expect(itemsIn(bytes)).toMatchObject([{ title: 'Café & “thé”' }]);
  const cyrillic = Buffer.from(rss(['\xcc\xe8\xf0']), 'latin1');
  expect(itemsIn(cyrillic, 'feed', 'text/xml; charset=windows-1251')).toMatchObject([{ title: 'Мир' }]);
  const japanese = `<?xml version="1.0" encoding="ISO-2022-JP"?>${rss(['\x1b$BF|K\\\x1b(B'])}`;
  expect(itemsIn(japanese)).toMatchObject([{ title: '日本' }]);
});

test('a relative link is resolved, one that is not for the web is dropped, and an empty feed is no error', () => {
  const entry = (href) => `<entry><title>t</title><link rel="self" href="/self"/><link href="${href}"/></entry>`;
  const atom = `<feed xmlns="http://www.w3.org/2005/Atom">${entry('post')}${entry('javascript:marker()')}</feed>`;
  expect(itemsIn(atom).map(({ link }) => link)).toEqual(['https://feed.test/news/post', '']);
  expect(itemsIn(rss([]))).toEqual([]);
});
