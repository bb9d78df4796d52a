export { type MandateAccountParameters, toMandateAccount } from './account/smart-account.js';
export { bondAbi, mandateAccountAbi, mandateModuleAbi } from './compiled.js';
export { openPayer, type Payer, type PayerOptions } from './payer.js';
export type { Paid, Payment } from './payments/pay.js';
export type { Purchase } from './payments/x402.js';
export { type ChainReaderOptions, openChainReader } from './reader.js';
