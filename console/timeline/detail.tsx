import { X } from 'lucide-react';
import { useEffect, useMemo, useRef } from 'react';
import { isJsonObject, type Operation, quoted, visible } from '../../src/core/operation/index.js';
import type { Receipt, Sum } from '../../src/core/pure.js';
import type { Excerpt } from '../../src/defences/provenance/excerpts.js';
import type { Story } from '../../src/doors/server/console/answers.js';
import { viewOperation } from '../../src/services/approvals/view.js';
import { verifyReceipt } from '../../src/verify/receipt.js';
import { inLocalTime, momentOf, visibleLines } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href, useQuery } from '../lib/route.js';
import { Facts, Notice } from '../parts/basics.js';
import { Checks } from '../parts/checks.js';
import { Await } from '../parts/live.js';
import { OperationBody, Sections } from '../parts/values.js';
import { checksInWords, MerklePath } from './proof.js';
import { sentenceOf, valuesOf } from './reading.js';
import { ReceiptRow } from './row.js';

function Values({ receipt }: { receipt: Receipt }) {
  const values = valuesOf(receipt);
  if (!values) return receipt.body.commitment ? <p className="soft">Its values were erased.</p> : null;
  if (typeof values.text === 'string') return <blockquote>{visibleLines(values.text)}</blockquote>;
  if (!isJsonObject(values.operation) || !values.operation.args) return null;
  const view = viewOperation(values.operation as unknown as Operation, values.spent as Sum[] | undefined);
  return (
    <section className="stack tight">
      <h3 className="what">{view.title}</h3>
      <OperationBody view={view} />
      {view.details.length > 0 && (
        <details>
          <summary>Findings</summary>
          <Sections sections={view.details} />
        </details>
      )}
    </section>
  );
}

/** From the signed values of the refusals in the story. */
function Excerpts({ log, story }: { log: string; story: Story }) {
  const all = story.entries.flatMap(({ receipt }) => (valuesOf(receipt)?.excerpts ?? []) as unknown as Excerpt[]);
  const excerpts = new Map(all.map((one) => [`${one.receipt} ${one.value}`, one]));
  return [...excerpts].map(([key, { origin, receipt, before, value, after }]) => (
    <section key={key} className="stack tight" aria-label="Outside text">
      <h3>
        What the agent read, in {visible(origin)}{' '}
        {receipt !== undefined && <a href={href('timeline', log, receipt)}>(#{receipt})</a>}. An outsider may have
        written it.
      </h3>
      <blockquote>
        {visibleLines(before)}
        <mark className="warn">{visibleLines(value)}</mark>
        {visibleLines(after)}
      </blockquote>
    </section>
  ));
}

function Told({ log, story, receipt }: { log: string; story: Story; receipt: Receipt }) {
  const { entries, firstSeen, names, notary } = story;
  const report = useMemo(() => verifyReceipt(receipt, notary), [receipt, notary]);
  const { index, time, approval } = receipt.body;
  const { session } = valuesOf(receipt) ?? {};
  return (
    <>
      {!report.ok && <Notice tone="bad">This receipt fails its checks. Do not rely on what it says.</Notice>}
      {entries.length > 1 ? (
        <section className="stack tight">
          <h3>What happened, in order</h3>
          <ol className="receipts story">
            {entries.map((entry) => {
              const at = entry.receipt.body.index;
              const values = firstSeen.filter((seen) => seen.receipt === at).map(({ value }) => quoted(value));
              const introduced = [...new Set(values)].join(', ');
              return (
                <ReceiptRow key={at} {...{ log, entry, names, notary, introduced }} dated selected={at === index} />
              );
            })}
          </ol>
        </section>
      ) : (
        <p className="sentence">{inLocalTime(sentenceOf(receipt, names))}</p>
      )}
      {firstSeen
        .filter(({ refused }) => refused === index)
        .map(({ value, receipt: source }) => (
          <Notice key={value} tone="warn">
            <code>{quoted(value)}</code> was <a href={href('timeline', log, source)}>first seen in receipt #{source}</a>
            .
          </Notice>
        ))}
      <Excerpts log={log} story={story} />
      <Values receipt={receipt} />
      <section className="stack tight">
        <h3>Checked in this browser</h3>
        <Checks checks={checksInWords(report.checks)} />
        {report.checks.schema && <MerklePath receipt={receipt} />}
      </section>
      <Facts
        facts={{
          Time: momentOf(time),
          Request: typeof approval === 'string' ? <a href={href('approvals', approval)}>{approval}</a> : undefined,
          Task:
            typeof session === 'string' ? (
              <a href={`${href('timeline', log)}?${new URLSearchParams({ task: `session:${session}` })}`}>
                Show only this session
              </a>
            ) : undefined,
          Notary: <code>{notary}</code>,
        }}
      />
      <details>
        <summary>The receipt as JSON</summary>
        <pre>{visibleLines(JSON.stringify(receipt, undefined, 2))}</pre>
      </details>
    </>
  );
}

/** Read once: a receipt does not change, and its proof should hold still while someone studies it. */
export function ReceiptDetail({ log, index }: { log: string; index: number }) {
  const loaded = useLoad<Story>('story', { name: log, index }, { once: true });
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  return (
    <section className="card padded stack detail" aria-label={`Receipt ${index}`}>
      <header className="row">
        <h2 className="grow" ref={heading} tabIndex={-1}>
          Receipt #{index}
        </h2>
        <a className="button icon" href={href('timeline', log) + useQuery()} aria-label="Close">
          <X />
        </a>
      </header>
      <Await loaded={loaded}>
        {(story) => {
          const receipt = story.entries.find((entry) => entry.receipt.body.index === index)?.receipt;
          if (!receipt) return <Notice tone="bad">The server answered with another receipt.</Notice>;
          return <Told log={log} story={story} receipt={receipt} />;
        }}
      </Await>
    </section>
  );
}
