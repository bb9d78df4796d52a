import { z } from 'zod';
import { readIssuer } from '../../sign-in/issuer.js';
import { type Fields, scalar } from './fields.js';

const hour = 3_600_000;

export function companySection({ duration, oneOrMany }: Fields) {
  const group = scalar((text) => text, { examples: ['finance'] }).refine(
    (name) => name.length > 0 && name.length <= 256,
    'is not the name of a group.',
  );
  const groups = oneOrMany(group).refine(({ length }) => length <= 16, 'takes up to 16 groups.');
  return {
    baseline: z.boolean().optional().describe("Lets teams' mandates extend this one, with approvers of their own."),
    extends: scalar((text) => text, { examples: ['company'] })
      .optional()
      .describe('The baseline that this mandate narrows. It is issued as BASELINE/NAME.'),
    sign_in: z
      .strictObject({
        issuer: scalar(readIssuer, { examples: ['https://login.example.com'] }).optional(),
        viewers: groups.optional().describe('Groups that may read the whole log in the console.'),
        approvers: groups.optional().describe('Groups whose members enrol a passkey, and approve with it.'),
        lasts: duration
          .refine((time) => time <= 7 * 24 * hour, 'can be up to 7d.')
          .optional()
          .describe('How long after signing in a member counts. Default: 12h.'),
      })
      .refine(({ viewers, approvers }) => viewers || approvers, 'needs `viewers`, `approvers` or both.')
      .transform((terms) => (terms.issuer ? { ...terms, lasts: terms.lasts ?? 12 * hour } : terms))
      .optional()
      .describe("Groups at the company's OpenID provider, which is then trusted to say who is in them."),
  };
}

type CompanyTerms = z.output<z.ZodObject<ReturnType<typeof companySection>>>;

/** Teams share one log, so only the baseline says who reads it, and whose word on groups is trusted. */
export function checkCompanyTerms(terms: CompanyTerms, context: z.RefinementCtx): void {
  const refuse = (message: string, ...path: string[]): void => context.addIssue({ code: 'custom', message, path });
  if (terms.extends === undefined) {
    if (terms.sign_in && !terms.sign_in.issuer) refuse("needs `issuer`, the provider's address.", 'sign_in');
    return;
  }
  if (terms.baseline) refuse('cannot be set in a mandate that extends another.', 'baseline');
  for (const key of ['issuer', 'viewers', 'lasts'] as const) {
    if (terms.sign_in?.[key] !== undefined)
      refuse('comes from the baseline, and a team cannot set it.', 'sign_in', key);
  }
}
