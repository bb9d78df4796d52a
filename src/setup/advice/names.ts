// What an argument is likely to be, from its name. These guesses shape drafts only, which a person reads.
import { destinationName } from '../../provenance/draft.js';

const snake = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-.]/g, '_')
    .toLowerCase();

const endingIn = (words: string): ((name: string) => boolean) => {
  const ending = new RegExp(`(^|_)(${words.replaceAll(' ', '|')})s?$`);
  return (name) => ending.test(snake(name));
};

export const namesPath = endingIn('path file filename file_name dir directory folder source destination cwd root into');
export const namesCommand = endingIn('command cmd script code sql statement');
export const namesAmount = endingIn('amount amount_cents');
export const amountRemark = 'CHECK: if this is money, give the rule a `spend`';
export const namesCurrency = endingIn('currency asset');
export const namesIdentifier = endingIn('id number port');
export const namesDestination = (name: string): boolean => destinationName.test(snake(name));

const namesProse = endingIn(
  'content text body message memo note description title subject prompt comment summary reason observation thought string',
);

/** Whether the argument is what the call says, and not where or what it acts on. */
export function isProse(tool: string, argument: string): boolean {
  return namesProse(argument) || (/search|find|grep|glob/i.test(tool) && /^(query|pattern|q)$/i.test(argument));
}

export const paysByName = (tool: string): boolean =>
  /pay|transfer|send|refund|charge|purchase|buy|withdraw|tip/i.test(tool);

/** A name that a rule can hold without becoming a pattern. */
export const isNameable = (tool: string): boolean => tool !== '' && !tool.includes('*');

/** A key that a dotted path can hold. */
export const isAddressable = (key: string): boolean => key !== '' && !key.includes('.') && key !== '__proto__';
