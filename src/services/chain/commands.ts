// What `mandate chain` loads, in one import, so that one place can report a missing optional package.
export { anchor } from './anchor.js';
export { postBond, voteToSlash, withdrawBond } from './bond.js';
export { collectClaims } from './claims.js';
export { guardianIn, keepLeased, sightAccountOf } from './guardians.js';
export { evmKey } from './keys.js';
export { localChainId, localDollar, startLocalChain } from './local.js';
export { explained } from './network.js';
export { resumePoint, watchAttempts } from './oracle.js';
export { openPayer } from './payer.js';
export { deploy, fund, recover } from './principal.js';
export { createSafe } from './safe/local.js';
export { disabling, enabling } from './safe/module.js';
export { builderFile, sendAsOwners } from './safe/transaction.js';
export { chainStatus } from './status.js';
export { assetNamed, describeAmount, toUnits } from './terms/assets.js';
export { payeeAddress } from './terms/tools.js';
export { unenforced } from './terms/unenforced.js';
export { earlierWallet, isModule, locateWallet, requireDeployed, senderKey, walletOf } from './wallet.js';
