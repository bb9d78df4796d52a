import { z } from 'zod';
import { readDomain } from '../../../verify/domain.js';
import { readyLabels } from '../../ready/ready.js';
import { address, chainSection } from './chain.js';
import { codingSection } from './coding.js';
import { checkCompanyTerms, companySection } from './company.js';
import { type FileContext, fieldsFor, scalar } from './fields.js';
import { provenanceSection, withSafeDefaults } from './provenance.js';
import { registersSection } from './records.js';
import { sandboxSection } from './sandbox.js';
import { assetName, count, scopeSection } from './scope.js';

const distinct = (list: readonly string[]): boolean => new Set(list).size === list.length;

const sellerHost = z
  .string()
  .refine(
    (host) => URL.canParse(`http://${host}`) && new URL(`http://${host}`).host === host && !/\*|:443$/.test(host),
    'is not a host as a URL has it. Write pay.example or 127.0.0.1:8402, in lower case.',
  );

/** The mandate file. It yields the signed form, less what only issuing can fill in. */
export function mandateFileSchema(context: FileContext) {
  const fields = fieldsFor(context);
  const { amount, did, duration } = fields;
  const people = z.array(did).min(1).max(64).refine(distinct, 'lists one key twice.');
  const sum = z.strictObject({ asset: assetName, amount });
  return z
    .strictObject({
      $schema: z.string().optional(),
      name: z
        .string()
        .regex(
          /^[A-Za-z0-9][\w.-]{0,63}$/,
          'takes up to 64 letters from a to z, digits, dots, dashes and underscores.',
        ),
      constitution: z.string().optional().describe('What the agent is for, in words. Its hash is policy_hash.'),
      policy_hash: z.string().optional().describe('Filled in at issue. When given, it must match the constitution.'),
      agent: did.optional().describe('Default: a new key, kept across reissues.'),
      principal: did.optional().describe("Default: this home's principal."),
      guardians: z
        .strictObject({ quorum: count, members: people })
        .refine(({ quorum, members }) => quorum <= members.length, 'has a quorum larger than its members.')
        .optional()
        .describe('Who may renew, and by quorum freeze, thaw and revoke. Default: the principal alone.'),
      approvers: people.optional().describe('Default: the principal.'),
      names: z
        .record(z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N} .'_-]{0,39}$/u, 'is not a name of up to 40 letters.'), did)
        .refine((names) => distinct(Object.values(names)), 'gives one key two names.')
        .transform((names) => Object.fromEntries(Object.entries(names).map(([name, key]) => [key, name])))
        .optional()
        .describe("What the inbox and the log call each key, such as `carol: did:key:…`. Default: this home's names."),
      recovery: did.optional().describe("A key, kept offline, that can reissue this if the principal's key is lost."),
      retain: duration.optional().describe('How long the values behind receipts are kept. Default: until erased.'),
      heartbeat: duration.optional().describe('How long one lease lasts.'),
      breaker: z
        .strictObject({
          denials: count.optional(),
          within: duration,
          by: z
            .string()
            .min(1)
            .optional()
            .describe('The fact that names an end user, whose attempts freeze only them.'),
          spend: fields.oneOrMany(sum).optional(),
        })
        .refine(
          ({ denials, by }) => denials || !by,
          'has `by`, which counts `denials` for each user, and no `denials`.',
        )
        .refine(({ denials, spend }) => denials || spend, 'needs `denials`, `spend` or both.')
        .optional()
        .describe('Freezes the mandate on repeated out-of-scope attempts, or on a burst of spending.'),
      bond: sum
        .extend({ arbiter: address.optional().describe("Rules on claims. Default: the guardians' quorum.") })
        .optional()
        .describe('Counts only when it is found on chain.'),
      domain: scalar(readDomain, { examples: ['example.com'] })
        .optional()
        .describe("The principal's domain. Sellers see it once its did:web document lists the principal's key."),
      sellers: z
        .record(sellerHost, fields.oneOrMany(did))
        .optional()
        .describe('By host, the key whose signed refusal or refund gives the budget back.'),
      scope: scopeSection(fields),
      ...companySection(fields),
      ...registersSection(fields),
      ...provenanceSection(fields),
      ...codingSection(fields),
      ...sandboxSection(fields),
      ...chainSection(fields),
    })
    .superRefine(checkCompanyTerms)
    .transform((terms) => {
      const provenance = terms.provenance ?? (terms.tools?.length ? 'values' : 'off');
      const labels = provenance === 'off' ? [] : [...(terms.tools ?? []), ...readyLabels(terms.services, terms.tools)];
      const labelled = labels.length > 0 && { tools: labels.map(withSafeDefaults), strict_labels: true as const };
      return { ...terms, provenance, ...labelled };
    });
}

export type MandateFile = z.output<ReturnType<typeof mandateFileSchema>>;

export function mandateJsonSchema(): object {
  const schema = mandateFileSchema({ now: 0, realPath: (path) => path }).meta({ title: 'Proof of Mandate: a mandate' });
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
}
