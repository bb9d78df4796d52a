// Runs the demo's fifth act, and saves what it printed as the README's recording: an SVG whose lines appear in turn.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';

const output = execFileSync(process.execPath, ['dist/mandate.js', 'demo', 'launch'], { encoding: 'utf8' });
const lines = ['$ mandate demo launch', '', ...output.trimEnd().split('\n')];
const [lineHeight, letterWidth, margin, pause] = [20, 8.45, 18, 0.55];

function marked(line: string): string {
  const text = line.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  if (/^ {4}\S/.test(line)) return `<tspan fill="#e3b341">${text}</tspan>`;
  return text.replace(
    /([✓✗])[^✓✗]*/g,
    (cell, mark) => `<tspan fill="${mark === '✓' ? '#56d364' : '#ff7b72'}">${cell}</tspan>`,
  );
}

const width = Math.ceil(Math.max(...lines.map(({ length }) => length)) * letterWidth) + 2 * margin;
const rows = lines.map(
  (line, at) =>
    `<text x="${margin}" y="${margin + (at + 0.7) * lineHeight}" style="animation-delay:${(at * pause).toFixed(2)}s">${marked(line)}</text>`,
);
writeFileSync(
  'docs/images/launch.svg',
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${lines.length * lineHeight + 2 * margin}" xml:space="preserve">
<title>A hijacked coding agent, with no guard and under mandate launch</title>
<style>
text { font: 14px ui-monospace, Menlo, Consolas, monospace; fill: #e6edf3; white-space: pre; animation: appear 0.2s backwards }
@keyframes appear { from { opacity: 0 } }
@media (prefers-reduced-motion) { text { animation: none } }
</style>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
${rows.join('\n')}
</svg>
`,
);
