import {
  Ban,
  Check,
  CircleHelp,
  Clock,
  Dot,
  FileText,
  Fingerprint,
  type LucideIcon,
  Scale,
  ScrollText,
  ShieldAlert,
  ShieldCheck,
  Snowflake,
  Sun,
  UserCheck,
  UserX,
  Vote,
} from 'lucide-react';
import { memo } from 'react';
import { visible } from '../../src/core/operation/index.js';
import type { Entry, Signed } from '../../src/doors/server/console/answers.js';
import { momentOf, timeOf, whenOf } from '../lib/format.js';
import { href, useQuery } from '../lib/route.js';
import type { Tone } from '../parts/basics.js';
import { Sentence } from '../parts/sentence.js';
import { sentenceOf, useReport, valuesOf } from './reading.js';

const looks = new Map<unknown, readonly [LucideIcon, Tone]>([
  ['allow', [Check, 'good']],
  ['ask', [CircleHelp, 'warn']],
  ['deny', [Ban, 'bad']],
  ['freeze', [Snowflake, 'cold']],
  ['unfreeze', [Sun, 'cold']],
  ['revoke', [Ban, 'bad']],
  ['vote', [Vote, 'cold']],
  ['lease', [Clock, 'plain']],
  ['mandate', [ScrollText, 'plain']],
  ['approval', [UserCheck, 'good']],
  ['grant', [UserCheck, 'good']],
  ['review', [UserCheck, 'plain']],
  ['rejection', [UserX, 'bad']],
  ['content', [FileText, 'warn']],
  ['claim', [Scale, 'warn']],
  ['passkey', [Fingerprint, 'plain']],
]);

interface RowProps extends Omit<Signed, 'entries'> {
  readonly log: string;
  readonly entry: Entry;
  readonly selected: boolean;
  /** It stands under no day's heading. */
  readonly dated?: boolean;
  /** The refused values that were first seen in what this receipt read. */
  readonly introduced?: string;
}

export const ReceiptRow = memo(
  ({ log, entry: { receipt, abridged }, names, notary, selected, introduced, dated }: RowProps) => {
    const report = useReport(receipt, notary);
    const query = useQuery();
    const { index, time, mandate, decision, kind } = receipt.body;
    const [Icon, tone] = looks.get(introduced ? 'content' : (decision ?? kind)) ?? [Dot, 'plain'];
    return (
      <li>
        <a
          className="receipt"
          href={href('timeline', log, index) + query}
          data-index={index}
          aria-current={selected || undefined}
        >
          <span className={`mark ${tone}`}>
            <Icon />
          </span>
          <span className={report?.ok === false ? 'sentence forged' : 'sentence'}>
            {names[mandate] && <span className="badge plain">{names[mandate]}</span>}{' '}
            <Sentence
              text={abridged ?? sentenceOf(receipt, names)}
              reason={visible(String(valuesOf(receipt)?.reason ?? ''))}
            />
            {introduced && <mark className="warn">Outside content that brought in {introduced}</mark>}
          </span>
          <span className="meta">
            <span>#{index}</span>
            <time title={momentOf(time)}>{dated ? whenOf(time) : timeOf(time)}</time>
            {report?.ok === false ? (
              <span className="badge bad">
                <ShieldAlert /> Fails its checks
              </span>
            ) : (
              <span className="verified" role="img" aria-label={report ? 'Verified' : 'Checking'}>
                {report && <ShieldCheck />}
              </span>
            )}
          </span>
        </a>
      </li>
    );
  },
);
