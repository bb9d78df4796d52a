import type { Mandate } from '../../core/pure.js';
import { around } from './apart.js';
import { boundText, unlimited } from './bound.js';
import { companionsOf } from './covers.js';
import { deadTerms, type Remark, whyNeverAllows } from './dead.js';
import { type Finding, findAllowed, type Inquiry } from './inquiry.js';
import { largestPayment } from './payments.js';
import { destroys, isUnknown, sends, subjectsOf } from './reach.js';
import { placed, type Route, routesThrough } from './routes.js';
import { serviceFindings, serviceRemarks } from './services.js';
import { shellFindings } from './shell.js';
import { assetsOf, type SpendBounds, spendBounds } from './spending.js';
import { tooWide } from './too-wide.js';
import { listOf, toolsText } from './words.js';

/** Each figure is an exact decimal, or `unlimited`. */
export type SpendFigures = { readonly asset: string } & Readonly<Record<keyof SpendBounds, string>>;

export interface WorstCase {
  readonly spend: readonly SpendFigures[];
  readonly findings: readonly Finding[];
  readonly dead: readonly Remark[];
  /** What could matter, and what no operation could be given for. */
  readonly unshown: readonly Remark[];
}

async function findingsAlong(inquiry: Inquiry, route: Route): Promise<{ found: Finding[]; unknown: Route[] }> {
  const found = [...(await shellFindings(inquiry, route)), ...(await tooWide(inquiry, route))];
  const unknown: Route[] = [];
  for (const subject of inquiry.isShell(route.tool) ? [] : subjectsOf(inquiry.chain, route)) {
    const harms = [await sends(inquiry, subject), await destroys(inquiry, subject)].filter(
      (harm) => harm !== undefined,
    );
    found.push(...harms);
    if (harms.length === 0 && isUnknown(subject)) unknown.push(subject.route);
  }
  return { found, unknown };
}

/** Powers that no call of a tool exercises. */
function powersBeside({ sandbox, private_addresses, chain }: Mandate): Remark[] {
  const lists: [rule: string, can: string, items: readonly string[] | undefined][] = [
    ['sandbox.hosts', 'A command under `mandate run` can send data to', sandbox?.hosts],
    ['sandbox.write', 'A command under `mandate run` can overwrite or remove what is inside', sandbox?.write],
    ['private_addresses', 'Fetching can reach the private addresses', private_addresses],
  ];
  const remarks = lists.flatMap(([rule, can, items]) =>
    items?.length ? [{ rule, text: `${can} ${listOf(items)}.` }] : [],
  );
  const fees =
    chain && `Gas can cost up to ${chain.fees.per_day} of the native coin in any 24 hours, besides the figures above.`;
  return fees ? [...remarks, { rule: 'chain.fees', text: fees }] : remarks;
}

/** What a fully hijacked agent could do with no person. */
export async function worstCase(inquiry: Inquiry): Promise<WorstCase> {
  const { chain, now } = inquiry;
  const mandate = chain.at(-1) as Mandate;
  const routes = routesThrough(chain);
  const findings: Finding[] = [];
  const unshown: Remark[] = [];
  const spend: SpendFigures[] = [];
  for (const asset of assetsOf(chain)) {
    const bounds = spendBounds(chain, asset, now);
    spend.push({
      asset,
      ...Object.fromEntries(Object.entries(bounds).map(([period, most]) => [period, boundText(most)])),
    } as SpendFigures);
    const payment = await largestPayment(inquiry, routes, asset, bounds.per_call);
    if (!payment) continue;
    findings.push(payment);
    const text = `No budget holds ${asset} in all: a payment like this can be made again and again.`;
    if (bounds.per_day === unlimited) findings.push({ ...payment, kind: 'too_wide', text });
  }

  findings.push(...(await serviceFindings(inquiry, routes)));

  const used = new Set<string>();
  const unknown = new Set<string>();
  for (const route of routes) {
    const near = { ...inquiry, chain: chain.map((link) => route.rules.reduce(around, link)) };
    const along = await findingsAlong(near, route);
    findings.push(...along.found);
    if (along.found.length === 0 && !(await findAllowed(near, route))) continue;
    used.add(route.place);
    for (const tools of along.unknown) unknown.add(toolsText(tools));
  }
  for (const { rule, place } of placed('allow_calls', mandate)) {
    const alwaysAsks = companionsOf(mandate, rule).some(
      ({ rule: { approval } }) => approval && approval.above === undefined,
    );
    if (used.has(place) || alwaysAsks || whyNeverAllows(chain, mandate, rule)) continue;
    unshown.push({
      rule: place,
      text: `${toolsText(rule)}: no call was found that runs with no person, though one may exist.`,
    });
  }
  for (const { rule, place } of placed('allow_calls', mandate).filter(({ rule }) => rule.records)) {
    const text = `${toolsText(rule)} is also held to records, which are taken here to hold whatever a call needs.`;
    unshown.push({ rule: place, text });
  }
  if (unknown.size > 0) {
    unshown.push({
      rule: 'tools',
      text: `The mandate does not say what these tools do, so they may send or destroy: ${listOf([...unknown])}.`,
    });
  }
  return {
    spend,
    findings: [...new Map(findings.map((finding) => [finding.text, finding])).values()],
    dead: deadTerms(chain, mandate),
    unshown: [...unshown, ...serviceRemarks(chain), ...powersBeside(mandate)],
  };
}
