import { expect, test } from 'vitest';
import { research } from '../../../src/services/gate/index.js';
import { site } from '../../support/site.js';
import { gated, rss } from './support.js';

function pdfOf(...pages: string[]) {
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${4 + 2 * at} 0 R`).join(' ')}] >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    ...pages.flatMap((text, at) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << /Font << /F 3 0 R >> >> /Contents ${5 + 2 * at} 0 R >>`,
      `<< /Length ${text.length + 31} >>\nstream\nBT /F 12 Tf 50 700 Td (${text}) Tj ET\nendstream`,
    ]),
  ];
  let file = '%PDF-1.4\n';
  const offsets = objects.map((object, at) => {
    const offset = file.length;
    file += `${at + 1} 0 obj\n${object}\nendobj\n`;
    return `${String(offset).padStart(10, '0')} 00000 n \n`;
  });
  const table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n${offsets.join('')}`;
  return `${file}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
}

test('research reads a PDF, and every part of a long page or feed', async () => {
  const words = Array.from({ length: 2000 }, (_, at) => (at === 1500 ? 'paymaster' : `word${at}`));
  const titles = Array.from({ length: 13 }, (_, at) => `paymaster ${at}`);
  const web = await site({
    '/long': words.join(' '),
    '/paper': pdfOf('A title', 'The paymaster pays'),
    '/feed': rss(titles),
  });
  const { house, home, issue, guard } = await gated();
  await issue({
    name: 'agent',
    private_addresses: '127.0.0.1',
    scope: { valid_until: '1d', allow_calls: [{ tool: 'research' }] },
  });
  const fetcher = { home, mandate: 'agent', session: (await guard('agent')).session() };
  const read = (path: string, part?: number) =>
    research(house, fetcher, { url: web.url + path, part, decision: 'Patch?', terms: ['paymaster'], signal: 'A fix' });
  expect(await read('/paper')).toContain('excerpt | A title\nexcerpt | The paymaster pays');
  expect(await read('/long')).toMatch(/Part 4 of 5\. Parts with a term: 4\..*paymaster/s);
  const parts: string[] = [];
  for (const part of [1, 2, 3, 4, 5]) parts.push(/^excerpt \| (.*)$/m.exec(await read('/long', part))![1]);
  expect(parts.join(' ')).toBe(words.join(' '));
  await expect(read('/long', 6)).rejects.toThrow('the last is 5');
  expect((await read('/feed', 2)).match(/^title .*/gm)).toEqual(titles.slice(10).map((title) => `title | ${title}`));
});

test('a damaged PDF is named, and the next source is read', async () => {
  const { read, write } = await gated();
  const whole = pdfOf('The bundler moved');
  expect(await read([write('cut.pdf', whole.slice(0, 60)), write('whole.pdf', whole)])).toMatchObject([
    {
      source: expect.stringContaining('cut.pdf'),
      status: 'failed',
      error: expect.stringContaining('PDF that cannot be read'),
    },
    { status: 'read', cards: 1 },
  ]);
});

const letter = (subject: string, rest: string) => `From: News <news@letters.test>\nSubject: ${subject}\n${rest}\n`;

test('a folder of mail is read without its attachments, and a damaged message is named', async () => {
  const { cli, write, cards, folder } = await gated();
  const parts = [
    'Content-Type: text/html; charset=iso-8859-1\nContent-Transfer-Encoding: quoted-printable\n\n<p>Caf=E9 <a href=3D"https://a.test/x">bundler</a></p>',
    'Content-Type: text/plain\nContent-Disposition: attachment; filename=a.txt\n\nATTACHED',
    `Content-Type: message/rfc822\n\n${letter('ATTACHED', '\nATTACHED')}`,
  ];
  const mixed = `Content-Type: multipart/mixed; boundary=b\n\n${parts.map((part) => `--b\n${part}\n`).join('')}--b--`;
  write('mail/A.EML', `\ufeff${letter('=?utf-8?B?w5xiZXI=?=', mixed).replaceAll('\n', '\r\n')}`);
  const messages = [letter('One', '\nA bundler.\n>From here on.'), 'nothing\n', letter('Two', '\nThe other bundler.')];
  write('mail/older/all.mbox', messages.map((text) => `From a@b.test Mon Jan  1 00:00:00 2024\n${text}`).join('\n'));
  write('mail/broken.eml', Buffer.of(0, 1, 2));
  write('mail/saved.txt', 'bundler ATTACHED');
  const { code, stderr } = await cli(['gate', 'ingest', '--house', 'wallet', `${folder}/mail`]);
  expect([code, stderr.match(/[^ ]+( message \d)? was skipped/g)]).toEqual([
    1,
    ['broken.eml was skipped', 'older/all.mbox, message 2 was skipped'],
  ]);
  expect(await cards()).toMatchObject([
    { title: 'Über', author: 'News <news@letters.test>', excerpt: 'Café bundler (https://a.test/x)' },
    { title: 'One', excerpt: 'A bundler.\nFrom here on.' },
    { title: 'Two' },
  ]);
});

test('a link is resolved against every xml:base around it, and long numeric ids stay apart', async () => {
  const { read, write, cards } = await gated();
  const entry = (base: string) =>
    `<entry xml:base="${base}"><title>bundler ${base}</title><link rel="self" href="x"/><link xml:base="d/" href="e"/></entry>`;
  const json = (id: string, text: string) =>
    `{"version":"https://jsonfeed.org/version/1.1","title":"t","items":[{"id":${id},"title":"bundler","content_text":"${text}"}]}`;
  await read([
    write(
      'a.xml',
      `<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.test/b/">${entry('c/')}${entry('../z/')}</feed>`,
    ),
    write(
      'r.xml',
      '<rss xml:base="https://r.test/b/"><channel xml:base="c/"><item xml:base="d/"><title>bundler</title><link>e</link></item></channel></rss>',
    ),
  ]);
  expect((await cards()).map(({ link }) => link)).toEqual([
    'https://a.test/b/c/d/e',
    'https://a.test/z/d/e',
    'https://r.test/b/c/d/e',
  ]);
  for (const last of '12') await read([write('j.json', json(`1234567890123456789${last}`, last))]);
  expect(await cards()).toHaveLength(5);
});
