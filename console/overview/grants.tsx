import { visible } from '../../src/core/operation/index.js';
import type { Inbox } from '../../src/doors/server/console/answers.js';
import { momentOf, plural } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href } from '../lib/route.js';
import { Await } from '../parts/live.js';

/** What people have allowed under a mandate and its delegations. Each leads to its signers, its calls and its withdrawal. */
export function Grants({ name }: { name: string }) {
  return (
    <section className="card padded stack tight" aria-label="Grants">
      <h2>Grants and unused approvals</h2>
      <Await loaded={useLoad<Inbox>('inbox')}>
        {({ given }) => {
          const own = given.filter((one) => `${one.name}/`.startsWith(`${name}/`));
          if (own.length === 0) return <p className="soft">None can still be used.</p>;
          return own.map((one) => (
            <div key={one.id}>
              <a href={href('approvals', one.id)}>The agent may {visible(one.words ?? one.summary)}</a>
              <p className="soft">
                {one.uses === undefined ? 'Any number of uses' : `${plural(one.uses, 'use')} left`}, until{' '}
                {momentOf(one.expires)}
                {one.name !== name && `, under ${one.name}`}
              </p>
            </div>
          ));
        }}
      </Await>
    </section>
  );
}
