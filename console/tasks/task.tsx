import { type ReactNode, useState } from 'react';
import { cannotBeUndone, effectWords, visible } from '../../src/core/operation/index.js';
import type { Changes } from '../../src/services/snapshots/changes.js';
import type { FileDiff } from '../../src/services/snapshots/diff.js';
import type { FileChange } from '../../src/services/snapshots/files.js';
import { amount, capital, momentOf, plural, visibleLines } from '../lib/format.js';
import { href } from '../lib/route.js';
import { Badge, Command, Facts, Notice, PageHead } from '../parts/basics.js';
import { Await } from '../parts/live.js';
import { useRead } from './read.js';

interface Which {
  readonly name: string;
  readonly task: string;
}

const firstShown = 100;
const lineTones: Readonly<Record<string, string>> = { '+': 'good', '-': 'bad', '@': 'soft' };
const changeWords = { added: 'Added', removed: 'Removed', changed: 'Changed', mode: 'New mode' };

export const wordsOf = ({ prompt, command, task }: Pick<Changes, 'prompt' | 'command' | 'task'>): string =>
  prompt || command?.join(' ') || `Task ${task}`;

function Diff({ path, ...which }: Which & { path: string }) {
  return (
    <Await loaded={useRead<FileDiff>('diff', { ...which, path })}>
      {({ lines, note }) => (
        <>
          {(note || lines.length === 0) && <p className="soft">{note ?? 'It is empty.'}</p>}
          {lines.length > 0 && (
            <div className="block">
              {lines.map((line, at) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: lines repeat, and never move
                <code key={at} className={`line ${lineTones[line.charAt(0)] ?? ''}`}>
                  <b>{line.charAt(0)}</b>
                  <span>{line.slice(1).split('\t').map(visible).join('\t')}</span>
                </code>
              ))}
            </div>
          )}
        </>
      )}
    </Await>
  );
}

function File({ file: { path, change, runs }, ...which }: Which & { file: FileChange }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Badge>{changeWords[change]}</Badge> <code>{visible(path)}</code>{' '}
        {runs && change !== 'removed' && (
          <Badge tone="warn">{runs === 'build' ? 'Build script' : 'Start-up file'}</Badge>
        )}
      </summary>
      {isOpen && <Diff {...which} path={path} />}
    </details>
  );
}

function Section<Item>({
  title,
  items = [],
  children,
}: {
  title: string;
  items?: readonly Item[];
  children(item: Item): ReactNode;
}) {
  const [most, setMost] = useState(firstShown);
  if (items.length === 0) return null;
  return (
    <section className="card">
      <h2 className="day">{title}</h2>
      <ul className="tasks">
        {items.slice(0, most).map((item) => (
          <li key={JSON.stringify(item)}>{children(item)}</li>
        ))}
        {items.length > most && (
          <li>
            <button type="button" onClick={() => setMost(most * 5)}>
              Show more of {plural(items.length, 'row')}
            </button>
          </li>
        )}
      </ul>
    </section>
  );
}

function Report({ changes, ...which }: Which & { changes: Changes }) {
  const { files, refs, dependencies, sent, refused, models, snapshots, undos, problem, spent } = changes;
  const { name } = which;
  const receipt = (index: number) => <a href={href('timeline', name, index)}>receipt {index}</a>;
  const runsFirst = files?.toSorted((one, other) => Number(!one.runs) - Number(!other.runs));
  const money = Object.entries(spent ?? {}).map(([asset, total]) => `${amount(total)} ${asset}`);
  return (
    <>
      <section className="card padded stack">
        <blockquote>{visibleLines(wordsOf(changes))}</blockquote>
        <Facts
          facts={{
            Began: (
              <>
                {momentOf(changes.began)}, at {receipt(changes.task)}
              </>
            ),
            Project: changes.project && visible(changes.project),
            Files: files && `${plural(files.length, 'file')} changed`,
            Spent: money.length > 0 ? visible(money.join(', ')) : undefined,
          }}
        />
        {problem && <Notice tone="warn">{visible(problem)}</Notice>}
        {snapshots[0] && (
          <div className="stack tight">
            <p className="soft">
              To put the project back as it was then, with all later work in it, run this in a terminal. It asks first.
            </p>
            <Command>{`mandate undo ${name} --to ${snapshots[0].receipt}`}</Command>
          </div>
        )}
        {undos.map((index) => (
          <Notice key={index}>
            It was undone at {receipt(index)}. To undo that: <code>{`mandate undo ${name} --to ${index}`}</code>
          </Notice>
        ))}
      </section>
      <Section title="Files" items={runsFirst}>
        {(file) => <File {...which} file={file} />}
      </Section>
      <Section title="Branches, tags and stashes" items={refs}>
        {({ change, path }) => (
          <>
            <Badge>{changeWords[change]}</Badge> <code>{visible(path)}</code>
          </>
        )}
      </Section>
      <Section title="Dependency folders that changed, which undo offers to remove" items={dependencies}>
        {(path) => <code>{visible(path)}</code>}
      </Section>
      <Section title="Not held by the snapshot, so changes may be missing here" items={changes.unheld}>
        {(path) => <code>{visible(path)}</code>}
      </Section>
      <Section title="Changed elsewhere, which undo does not reach" items={sent}>
        {(one) => (
          <>
            <code>{visible(one.call)}</code>
            <p className="soft">
              <Badge tone={cannotBeUndone(one.effect) ? 'warn' : 'plain'}>{capital(one.status)}</Badge> It{' '}
              {effectWords[one.effect]}. See {receipt(one.receipt)}.
            </p>
          </>
        )}
      </Section>
      <Section title="Refused" items={refused}>
        {(one) => (
          <>
            <code>{visible(one.call)}</code>
            <p className="soft">
              {visible(one.reason ?? one.code)} {one.times > 1 && `It was tried ${plural(one.times, 'time')}. `}See{' '}
              {receipt(one.receipt)}.
            </p>
          </>
        )}
      </Section>
      <Section title="Models" items={models}>
        {({ service, model, calls, tokens, dollars }) =>
          `${visible(model || service)}: ${plural(calls, 'call')}, ${amount(tokens)} tokens${dollars ? `, ${amount(dollars)} USD` : ''}`
        }
      </Section>
    </>
  );
}

export function TaskPage(which: Which) {
  return (
    <>
      <PageHead
        title={`Task ${visible(which.task)}`}
        about={<a href={href('tasks', which.name)}>All tasks of {visible(which.name)}</a>}
      />
      <Await loaded={useRead<Changes>('task', { ...which })}>
        {(changes) => <Report {...which} changes={changes} />}
      </Await>
    </>
  );
}
