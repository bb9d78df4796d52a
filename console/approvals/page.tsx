import { Inbox as InboxIcon, MousePointerClick } from 'lucide-react';
import { visible } from '../../src/core/operation/index.js';
import type { Inbox, InboxItem } from '../../src/doors/server/console/answers.js';
import { listed } from '../../src/services/approvals/names.js';
import { count, plural } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href } from '../lib/route.js';
import { Badge, Command, Empty, PageHead } from '../parts/basics.js';
import { Await, Boundary, Countdown, UnreadableLogs } from '../parts/live.js';
import { Request } from './request.js';

function Items({ title, items, open }: { title: string; items: readonly InboxItem[]; open?: string }) {
  if (items.length === 0) return null;
  return (
    <section className="card">
      <h2 className="day">
        {title} · {count(items.length)}
      </h2>
      <ul className="inbox">
        {items.map(({ id, name, summary, expires, signed, needed, previous, uses, words }) => (
          <li key={id}>
            <a href={href('approvals', id)} aria-current={id === open || undefined}>
              <span className="row">
                <strong className="grow">{visible(name)}</strong>
                {previous && <Badge tone="warn">Changed</Badge>}
                {signed.length < needed && needed > 1 && <Badge>{`${signed.length} of ${needed}`}</Badge>}
                {uses !== undefined && <Badge tone="good">{plural(uses, 'use')}</Badge>}
                <span className="meta">
                  <Countdown until={expires} />
                </span>
              </span>
              {words ? <span className="clamp">May {words}</span> : <code className="clamp">{summary}</code>}
              {signed.length > 0 && <span className="meta">Signed by {listed(signed)}</span>}
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Approvals({ id }: { id?: string }) {
  const loaded = useLoad<Inbox>('inbox');
  const empty = loaded.data?.pending.length === 0 && loaded.data.given.length === 0;
  return (
    <>
      <PageHead title="Approvals" about="What you sign is exactly what runs." />
      <div className={id ? 'split mail open' : empty ? 'split' : 'split mail'}>
        <div className="stack list">
          <Await loaded={loaded}>
            {({ pending, given, unreadable }) => (
              <>
                <UnreadableLogs logs={unreadable} />
                {pending.length === 0 && (
                  <Empty icon={InboxIcon} title="Nothing is waiting">
                    <p>A call appears here when its rule says:</p>
                    <Command>approval: required</Command>
                  </Empty>
                )}
                <Items title="Waiting" items={pending} open={id} />
                <Items title="Approvals and grants in force" items={given} open={id} />
              </>
            )}
          </Await>
        </div>
        {id ? (
          <Boundary key={id}>
            <Request id={id} />
          </Boundary>
        ) : (
          loaded.data &&
          !empty && (
            <div className="placeholder">
              <Empty icon={MousePointerClick} title="Choose a request">
                <p>You will see all of it before you sign.</p>
              </Empty>
            </div>
          )
        )}
      </div>
    </>
  );
}
