import { CircleCheck, CircleMinus, CircleX } from 'lucide-react';
import type { Check } from '../../src/verify/report.js';
import { capital, inLocalTime } from '../lib/format.js';

const marks = {
  pass: { Icon: CircleCheck, tone: 'good', word: 'Passed' },
  fail: { Icon: CircleX, tone: 'bad', word: 'Failed' },
  not_asked: { Icon: CircleMinus, tone: 'plain', word: 'Not shown' },
};

export function Checks({ checks }: { checks: Readonly<Record<string, Check>> }) {
  return (
    <ul className="checks">
      {Object.entries(checks).map(([name, { status, reason }]) => {
        const { Icon, tone, word } = marks[status];
        return (
          <li key={name} className={tone}>
            <Icon />
            <strong>{capital(name)}</strong>
            <span className="word">{word}</span>
            {reason && <p>{inLocalTime(reason)}</p>}
          </li>
        );
      })}
    </ul>
  );
}

export function Light({ result, children }: { result: 'green' | 'red'; children: string }) {
  const Icon = result === 'green' ? CircleCheck : CircleX;
  return (
    <div className={`light ${result === 'green' ? 'good' : 'bad'}`} role="status">
      <Icon />
      <div>
        <strong>{capital(result)}</strong>
        <p>{inLocalTime(children)}</p>
      </div>
    </div>
  );
}
