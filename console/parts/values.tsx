import { TriangleAlert } from 'lucide-react';
import type { OperationView } from '../../src/services/approvals/view.js';

/** The rows are the terminal's own. Nothing is folded away or cut. */
export function OperationRows({ view: { sections, hosts } }: { view: OperationView }) {
  return (
    <dl className="values">
      {sections.map(({ title, rows }) => (
        <div key={title}>
          <dt>{title}</dt>
          {rows.map(({ label, lines, warnings }) => (
            <dd key={label}>
              {label && <code className="label">{label}</code>}
              <div>
                <code className="value">{lines.join('\n')}</code>
                {warnings.map((warning) => (
                  <p key={warning} className="warning">
                    <TriangleAlert />
                    {warning}
                  </p>
                ))}
              </div>
            </dd>
          ))}
        </div>
      ))}
      {hosts.length > 0 && (
        <div>
          <dt>Hosts named</dt>
          <dd>
            <code className="value">{hosts.join(', ')}</code>
          </dd>
        </div>
      )}
    </dl>
  );
}
