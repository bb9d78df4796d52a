// An operation as the terminal draws it, from the same view. No argument is cut or folded away.
import { TriangleAlert } from 'lucide-react';
import type { OperationView, Section } from '../../src/services/approvals/view.js';
import type { Block, Line } from '../../src/services/approvals/view-blocks.js';
import { plural } from '../lib/format.js';

const tones: Partial<Record<Line['mark'], string>> = { '+': 'good', '-': 'bad', '*': 'soft' };
/** With an element for each of more lines than this, the page would hang. */
const mostElements = 3000;
const context = 3;

function Warnings({ warnings }: { warnings: readonly string[] }) {
  return warnings.map((warning) => (
    <p key={warning} className="warning">
      <TriangleAlert />
      {warning}
    </p>
  ));
}

function Lines({ lines }: { lines: readonly Line[] }) {
  return lines.map(({ mark, text }, at) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: lines can be alike, and their order is fixed
    <code key={at} className={`line ${tones[mark] ?? ''}`}>
      <b>{mark === '|' ? '·' : mark}</b>
      <span>{text}</span>
    </code>
  ));
}

function Drawn({ block: { heading, lines, warnings } }: { block: Block }) {
  // Text that an edit leaves as it is must not push the change off the screen.
  const unchanged = lines.findIndex(({ mark }) => mark === '+' || mark === '-') - context;
  const isFolded = unchanged > context && lines.slice(1, unchanged).every(({ mark }) => mark === '|');
  const [from, to] = isFolded ? [lines[0]?.mark === '|' ? 0 : 1, unchanged] : [0, 0];
  return (
    <div>
      <div className="block">
        {heading !== undefined && <code className="heading">{heading}</code>}
        {lines.length > mostElements ? (
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls sideways, also by keyboard
          <pre tabIndex={0}>{lines.map(({ mark, text }) => `${mark} ${text}`).join('\n')}</pre>
        ) : (
          <>
            <Lines lines={lines.slice(0, from)} />
            {isFolded && (
              <details>
                <summary>{plural(to - from, 'unchanged line')}</summary>
                <Lines lines={lines.slice(from, to)} />
              </details>
            )}
            <Lines lines={lines.slice(to)} />
          </>
        )}
      </div>
      <Warnings warnings={warnings} />
    </div>
  );
}

export function Sections({ sections }: { sections: readonly Section[] }) {
  if (sections.length === 0) return null;
  return (
    <dl className="values">
      {sections.map(({ title, rows }) => (
        <div key={title} className={rows[0]?.label === '' ? 'whole' : undefined}>
          <dt>{title}</dt>
          {rows.map(({ label, lines, warnings }) => (
            <dd key={label}>
              {label && <code className="label">{label}</code>}
              <div>
                <code className="value">{lines.join('\n')}</code>
                <Warnings warnings={warnings} />
              </div>
            </dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

/** All but the view's title and details. */
export function OperationBody({ view: { blocks, rest, hosts } }: { view: OperationView }) {
  const named = { title: 'Hosts named', rows: [{ label: '', lines: [hosts.join(', ')], warnings: [] }] };
  const others = rest.find(({ title }) => title === 'Other arguments')?.rows.length;
  const isLong = blocks.reduce((sum, { lines }) => sum + lines.length, 0) > 10;
  return (
    <>
      {others && isLong && <Warnings warnings={[`Below this, the call has ${plural(others, 'other argument')}.`]} />}
      {blocks.map((block, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: blocks can be alike, and their order is fixed
        <Drawn key={at} block={block} />
      ))}
      <Sections sections={hosts.length > 0 ? [...rest, named] : rest} />
    </>
  );
}
