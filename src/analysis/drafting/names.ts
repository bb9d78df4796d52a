// What an argument is likely to be, from its name. These guesses shape drafts only, which a person reads.

import { endingIn, namesDestination, namesProse } from '../../defences/provenance/names.js';
import { argumentKey, toolName } from '../../services/issuing/gaps/spelling.js';

export const namesPath = endingIn('path file filename file_name dir directory folder source destination cwd root into');
export const namesCommand = endingIn('command cmd script code sql statement');
export const namesAmount = endingIn('amount amount_cents');
export const amountRemark = 'CHECK: if this is money, give the rule a `spend`';
export const namesCurrency = endingIn('currency asset');
const namesIdentifier = endingIn('id number port');

/** Whether the argument is what the call says, and not where or what it acts on. */
export function isProse(tool: string, argument: string): boolean {
  return namesProse(argument) || (/search|find|grep|glob/i.test(tool) && /^(query|pattern|q)$/i.test(argument));
}

export const paysByName = (tool: string): boolean =>
  /pay|transfer|send|refund|charge|purchase|buy|withdraw|tip/i.test(tool);

export const looksByName = (tool: string): boolean =>
  /^([gG]et|[lL]ist|[sS]earch|[fF]ind|[rR]ead|[vV]iew|[dD]escribe)(?![a-z])/.test(tool);

export const destroysByName = (tool: string): boolean =>
  /delete|remove|drop|destroy|purge|wipe|erase|clear|reset|truncate|kill|cancel/i.test(tool);

/** Whether the argument says where a call goes, or what it acts on. */
export const steers = (argument: string): boolean =>
  namesDestination(argument) || namesCommand(argument) || namesPath(argument) || namesIdentifier(argument);

/** A name that a rule can hold without becoming a pattern. */
export const isNameable = (tool: string): boolean => tool !== '' && !tool.includes('*') && !toolName(tool);

/** A key that a dotted path can hold. */
export const isAddressable = (key: string): boolean =>
  key !== '' && !key.includes('.') && key !== '__proto__' && !argumentKey(key);
