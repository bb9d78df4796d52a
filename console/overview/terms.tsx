// All that a mandate signs besides its rules and its people.
import { stringifyJson, visible } from '../../src/core/operation/index.js';
import { type Coding, formatDuration, type Mandate } from '../../src/core/pure.js';
import { capital, visibleLines } from '../lib/format.js';
import { Facts } from '../parts/basics.js';

/** These have places of their own on the page. */
const elsewhere =
  /^(format|name|log|predecessor|issued_at|constitution|policy_hash|agent|principal|notary|guardians|approvers|names|scope|coding)$/;
const durations = /^(heartbeat|retain|within|per|lasts)$/;

const codingLabels: Readonly<Record<string, string>> = {
  project: 'Works in',
  write: 'May also change',
  scratch: 'Temporary files',
  hosts: 'Downloads from',
  send_to: 'Sends data to',
  secrets: 'More secrets',
  shell_tools: 'More shells',
};

function Value({ name, value }: { name: string; value: unknown }) {
  if (typeof value === 'number' && durations.test(name)) return formatDuration(value);
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value !== 'object' || value === null) return <code>{visible(String(value))}</code>;
  if (!Array.isArray(value)) return <Members terms={value} />;
  if (value.every((item) => typeof item === 'string')) return <code>{visible(value.join(', ')) || 'None'}</code>;
  return (
    <details>
      <summary>{value.length} in all</summary>
      <pre>{value.map((item) => visible(stringifyJson(item))).join('\n')}</pre>
    </details>
  );
}

function Members({ terms, labels = {} }: { terms: object; labels?: Readonly<Record<string, string>> }) {
  return (
    <Facts
      facts={Object.fromEntries(
        Object.entries(terms).map(([name, value]) => [
          Object.hasOwn(labels, name) ? labels[name] : visible(name),
          <Value key={name} name={name} value={value} />,
        ]),
      )}
    />
  );
}

export function CodingTerms({ coding }: { coding: Coding }) {
  const { commands = { otherwise: 'allow' }, ...places } = coding;
  const labels = { allow: 'May run', ask: 'Asks before', deny: 'May never run', otherwise: 'Other commands' };
  return (
    <section className="card padded stack tight terms">
      <h2>Coding terms: folders, hosts and commands</h2>
      <Members terms={places} labels={codingLabels} />
      <Members terms={commands} labels={labels} />
    </section>
  );
}

export function Terms({ signed }: { signed: Mandate }) {
  const others = Object.entries({ ...signed, jurisdiction: signed.scope.jurisdiction }).filter(
    ([name, value]) => !elsewhere.test(name) && value !== undefined,
  );
  return (
    <section className="card padded stack tight terms">
      <h2>Other signed terms</h2>
      <Members
        terms={Object.fromEntries(others)}
        labels={Object.fromEntries(others.map(([name]) => [name, capital(name)]))}
      />
      <details>
        <summary>The whole mandate, as it was signed</summary>
        <pre>{visibleLines(JSON.stringify(signed, undefined, 2))}</pre>
      </details>
    </section>
  );
}
