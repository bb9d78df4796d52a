import { visible } from '../../src/core/operation/index.js';
import type { CallRule, Mandate } from '../../src/core/pure.js';
import type { MandateAnswer, MandatePageAnswer, People } from '../../src/doors/server/console/answers.js';
import { capital, momentOf, plural } from '../lib/format.js';
import { useLoad } from '../lib/load.js';
import { href } from '../lib/route.js';
import { Badge, Facts, PageHead, type Tone } from '../parts/basics.js';
import { Await } from '../parts/live.js';
import { KeyFileWarning } from '../parts/signing.js';
import { MandateCard } from './card.js';
import { Grants } from './grants.js';
import { limitWords, routeWords, ruleWords } from './scope.js';
import { CodingTerms, Terms } from './terms.js';
import { WorstCase } from './worst-case.js';

const tones = { allow: 'good', ask: 'warn', deny: 'bad' } as const;

function Rules({
  signed: { scope, coding, services = {} },
  gaps,
}: {
  signed: Mandate;
  gaps: MandateAnswer['status']['gaps'];
}) {
  const binds = (_: unknown, at: number) => !gaps.some(({ place }) => place === `scope.spend[${at}]`);
  const rules = (list: readonly CallRule[], verb: string, tone: Tone) =>
    [...Map.groupBy(list, (rule) => ruleWords(rule, coding !== undefined && verb === 'Allow').join(' · '))].map(
      ([words, alike]) => ({
        verb,
        tone,
        what: alike.map(({ server, tool }) => [server, tool].filter(Boolean).join('/')).join(', '),
        words: [words],
      }),
    );
  const routes = Object.entries(services).flatMap(([what, service]) =>
    (['allow', 'ask', 'deny'] as const)
      .map((decision) => ({
        verb: capital(decision),
        tone: tones[decision],
        what,
        words: routeWords(service, decision),
      }))
      .filter(({ words }) => words.length > 0),
  );
  const asks = scope.otherwise === 'ask';
  const rows = [
    ...rules(scope.allow_calls, 'Allow', 'good'),
    ...routes,
    ...rules(scope.deny_calls, 'Deny', 'bad'),
    ...scope.spend
      .filter(binds)
      .map((one) => ({ verb: 'Limit', tone: 'plain' as const, what: one.asset, words: limitWords(one) })),
    {
      verb: asks ? 'Ask' : 'Deny',
      tone: asks ? ('warn' as const) : ('bad' as const),
      what: '',
      words: [],
    },
  ];
  return (
    <ul className="rules">
      {rows.map(({ verb, tone, what, words }, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: two rules can be alike, and their order is fixed
        <li key={at}>
          <Badge tone={tone}>{verb}</Badge>
          <div>
            {what ? <code>{visible(what)}</code> : 'Any other tool'}
            <p className="soft">{visible(words.join(' · '))}</p>
          </div>
        </li>
      ))}
    </ul>
  );
}

function Roster({ people, list }: { people: People; list: 'approvers' | 'guardians' }) {
  return people[list].map(({ member, name, keyFile, passkeys }) => (
    <p key={member} className="row">
      <span className="grow" title={member}>
        {name}
      </span>
      {keyFile && <Badge tone="warn">Key file</Badge>}
      <Badge tone={passkeys.length > 0 ? 'good' : 'plain'}>
        {passkeys.length > 0 ? plural(passkeys.length, 'passkey') : 'No passkey'}
      </Badge>
    </p>
  ));
}

function Claims({ name, claims }: { name: string; claims: MandateAnswer['claims'] }) {
  if (claims.length === 0) return null;
  return (
    <section className="card padded stack tight">
      <h2>Claims on the bond</h2>
      {claims.map(({ index, time, sentence, open }) => (
        <p key={index}>
          {open && <Badge tone="warn">Open</Badge>} <a href={href('timeline', name, index)}>{momentOf(time)}</a>{' '}
          {sentence}
        </p>
      ))}
    </section>
  );
}

export function MandatePage({ name }: { name: string }) {
  return (
    <>
      <PageHead title="Mandate" about="Its state, its signed terms and who answers for it." />
      <Await loaded={useLoad<MandatePageAnswer>('mandate', { name })}>
        {(mandate) => {
          const { status, strength, people, signed } = mandate;
          return (
            <>
              <MandateCard mandate={mandate} />
              <div className="halves">
                <div className="stack">
                  <Claims name={status.name} claims={mandate.claims} />
                  {signed.coding && <CodingTerms coding={signed.coding} />}
                  <section className="card padded stack">
                    <h2>Scope</h2>
                    <Rules signed={signed} gaps={status.gaps} />
                  </section>
                  <Terms signed={signed} />
                  <section className="card padded stack tight">
                    <h2>Enforcement: {strength.label}</h2>
                    {strength.holds && <p>Holds even if {strength.holds}.</p>}
                    <p className="soft">{strength.because}</p>
                    {strength.next && <p className="soft">{strength.next.replaceAll('`', '')}</p>}
                  </section>
                </div>
                <div className="stack">
                  <Grants name={name} />
                  <WorstCase key={status.id} name={name} />
                  <section className="card padded stack">
                    <h2>People</h2>
                    <h3>Guardians, with a quorum of {status.guardians.quorum}</h3>
                    <Roster people={people} list="guardians" />
                    <h3>Approvers</h3>
                    <Roster people={people} list="approvers" />
                    <KeyFileWarning people={people} list="guardians" />
                  </section>
                  <section className="card padded stack">
                    <h2>Identity</h2>
                    <Facts
                      facts={{
                        Mandate: <code>{status.id}</code>,
                        Agent: <code>{status.agent}</code>,
                        Principal: <code>{status.principal}</code>,
                        Notary: <code>{status.notary}</code>,
                        'Log root': <code>{status.receipts_root}</code>,
                        'Valid until': momentOf(status.valid_until),
                      }}
                    />
                  </section>
                </div>
              </div>
            </>
          );
        }}
      </Await>
    </>
  );
}
