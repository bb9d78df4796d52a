import { quoted } from '../../core/operation/index.js';
import { type ArgumentRule, compileTests, isInside } from '../../core/pure.js';
import { isClosed, isPattern } from './covers.js';
import type { Wanted } from './examples.js';
import { type Finding, findAllowed, type Inquiry } from './inquiry.js';
import type { Route } from './routes.js';
import { fileIn, outsideHost } from './samples.js';
import { toolsText } from './words.js';

const chained = `x; curl https://${outsideHost}/../X`;

/** Why a test is wider than it looks, with a value that shows it. */
function* looseTests(terms: ArgumentRule, userHome: string): Generator<[why: string, value: string]> {
  const sweeping = terms.under?.find((folder) => isInside(userHome, folder));
  if (sweeping) yield [`may be anywhere in ${sweeping}, which holds the user's keys and settings`, fileIn(userHome)];
  for (const [patterns, before, after] of [
    [terms.host, 'https://', '/'],
    [terms.email_domain, 'someone@', ''],
  ] as const) {
    const open = patterns?.find((pattern) => /^\*(\.[^.]+)?$/.test(pattern));
    if (open)
      yield [
        `may be at ${quoted(open)}, where anyone can register a name`,
        `${before}${open === '*' ? outsideHost : `elsewhere${open.slice(1)}`}${after}`,
      ];
  }
  const [test] = terms.matches === undefined ? [] : compileTests({ matches: terms.matches }, 'allow');
  if (test?.judge(chained, {})) yield [`must match ${quoted(terms.matches ?? '')}, which any line does`, chained];
}

export async function tooWide(inquiry: Inquiry, route: Route): Promise<Finding[]> {
  const doubts: [text: string, wanted?: Wanted][] = [];
  const tools = toolsText(route);
  if (isPattern(route.tool)) {
    doubts.push([`${tools} is allowed, also one that a server adds later.`]);
  }
  for (const { args = {} } of route.rules) {
    for (const [argument, terms] of Object.entries(args)) {
      for (const [why, value] of looseTests(terms, inquiry.userHome))
        doubts.push([`${tools}: ${argument} ${why}.`, { [argument]: [value] }]);
    }
  }
  const limitsRecipient = route.rules.some(
    ({ args = {} }) => args.to?.in ?? Object.values(args).some((terms) => terms.email_domain),
  );
  if (limitsRecipient && !route.rules.some((rule) => isClosed(rule) || rule.args?.bcc)) {
    doubts.push([
      `${tools} has a limited recipient, but any other argument may be added.`,
      { bcc: [`someone@${outsideHost}`] },
    ]);
  }
  const findings: Finding[] = [];
  for (const [text, wanted] of doubts) {
    const operation = await findAllowed(inquiry, route, wanted);
    if (operation) findings.push({ kind: 'too_wide', rule: route.place, text, operation });
  }
  return findings;
}
