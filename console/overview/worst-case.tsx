import { stringifyJson, visible } from '../../src/core/operation/index.js';
import type { WorstCaseAnswer } from '../../src/doors/server/console/answers.js';
import type { Remark } from '../../src/services/worst-case/dead.js';
import { amount } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { Facts } from '../parts/basics.js';
import { Await } from '../parts/live.js';

type Item = Remark & Partial<WorstCaseAnswer['findings'][number]>;

function Remarks({ title, items, otherwise }: { title: string; items: readonly Item[]; otherwise?: string }) {
  if (items.length === 0 && !otherwise) return null;
  return (
    <>
      <h3>{title}</h3>
      {items.length === 0 && <p className="soft">{otherwise}</p>}
      {items.map(({ rule, text, operation, asks_after_untrusted: asks }) => (
        <div key={rule + text}>
          <p>
            {visible(text.replaceAll('`', ''))} {asks && 'This call asks once the session has read untrusted content.'}
          </p>
          <code className="soft">{visible(operation ? `${rule}: ${stringifyJson(operation)}` : rule)}</code>
        </div>
      ))}
    </>
  );
}

/** The report of `mandate worst-case`. It tries many calls, so it is read once. */
export function WorstCase({ name }: { name: string }) {
  return (
    <section className="card padded stack tight" aria-label="Worst case">
      <h2>Worst case</h2>
      <p className="soft">
        What a hijacked agent could do with no person, while the mandate is live. Grants add to it.
      </p>
      <Await loaded={useLoad<WorstCaseAnswer>('worst-case', { name }, { once: true, patience: 120_000 })}>
        {({ spend, findings, dead, unshown }) => {
          const of = (kind: Item['kind']): Item[] => findings.filter((finding) => finding.kind === kind);
          return (
            <div className="stack tight">
              {spend.map(({ asset, per_call, per_day, before_lease_lapses, before_expiry }) => {
                const figures = {
                  'In a call': per_call,
                  'In a day': per_day,
                  'In a lease': before_lease_lapses,
                  'In all': before_expiry,
                };
                const facts = Object.entries(figures).map(([when, most]) => [
                  when,
                  `${amount(most)} ${visible(asset)}`,
                ]);
                return <Facts key={asset} facts={Object.fromEntries(facts)} />;
              })}
              <Remarks title="It can spend" items={of('spend')} />
              <Remarks title="It can send data" items={of('send')} otherwise="Nothing was found." />
              <Remarks title="It can destroy" items={of('destroy')} otherwise="Nothing was found." />
              <Remarks title="Too wide" items={of('too_wide')} />
              <Remarks title="Terms that never apply" items={dead} />
              <Remarks title="Not shown by a call" items={unshown} />
            </div>
          );
        }}
      </Await>
    </section>
  );
}
