// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Account} from "@openzeppelin/contracts/account/Account.sol";
import {IERC1271} from "@openzeppelin/contracts/interfaces/IERC1271.sol";
import {IEntryPoint, PackedUserOperation} from "@openzeppelin/contracts/interfaces/IERC4337.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Permit.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {NATIVE} from "./Assets.sol";
import {Mandate} from "./Mandate.sol";
import {RollingWindow} from "./RollingWindow.sol";
import {Budget, Shape, TIME_SLACK} from "./Scope.sol";
import {State} from "./Terms.sol";

/// @notice An EIP-3009 transfer from this account, as x402 sellers ask for.
struct Authorization {
    address token;
    address to;
    uint256 value;
    uint256 validAfter;
    uint256 validBefore;
    bytes32 nonce;
}

/// @notice An ERC-4337 account whose session key can do only what the mandate allows. These are all the rules:
/// a kind of account adds only where the money is, and how a call is made from there.
/// @dev Validation keeps to ERC-7562: it reads no time and no balance, and touches no storage but its own.
abstract contract SessionAccount is Account, Mandate, IERC1271 {
    /// @notice How long after its claimed time a reserved authorization may still be settled.
    uint32 public constant AUTHORIZATION_LIFE = 15 minutes;

    bytes32 private constant TRANSFER_WITH_AUTHORIZATION = keccak256(
        "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
    );

    /// @notice The hash of the latest `Receipt`, which covers all those before it.
    bytes32 public receiptHead;
    mapping(bytes32 digest => uint256 reservedIn) private _reservations;

    /// @param ref The caller's own name for the operation.
    /// @param action The hash of the operation's call data.
    /// @param head `keccak256(previous head, action)`. The chain starts from the hash of the chain id and account.
    event Receipt(bytes32 indexed ref, bytes32 action, bytes32 head);

    error PaymasterRefused();
    error OverFeeCap(uint256 fee, uint256 cap);
    error OverFeeBudget(uint256 fee);
    error AuthorizationTooLong(uint256 validBefore, uint256 latest);

    constructor() {
        receiptHead = keccak256(abi.encode(block.chainid, address(this)));
    }

    /// @notice Version 0.8, which has this address on every chain.
    function entryPoint() public pure override returns (IEntryPoint) {
        return IEntryPoint(0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108);
    }

    /// @notice Makes one call that validation has judged and charged. The last two arguments are the claimed time
    /// and the receipt's `ref`.
    function execute(address target, uint256 value, bytes calldata data, uint32, bytes32 ref) external onlyEntryPoint {
        _receipt(ref);
        if (bytes4(data) == IERC20.transfer.selector) return _transfer(target, data);
        if (data.length == 0) return _call(target, value, data);
        Shape memory shape = _shape(_session.revision, target, bytes4(data));
        if (shape.asset == address(0) || shape.asset == NATIVE) return _call(target, value, data);
        // The contract may take what was charged, and only during this call. What the owners had allowed it is put back.
        uint256 standing = IERC20(shape.asset).allowance(treasury(), target);
        _approve(shape.asset, target, _word(data, shape.amountAt));
        _call(target, value, data);
        _approve(shape.asset, target, standing);
    }

    /// @notice Lets `isValidSignature` accept one authorization, which validation has charged as a transfer.
    function reserve(Authorization calldata a, uint32, bytes32 ref) external onlyEntryPoint {
        _receipt(ref);
        bytes32 transfer = keccak256(
            abi.encode(TRANSFER_WITH_AUTHORIZATION, address(this), a.to, a.value, a.validAfter, a.validBefore, a.nonce)
        );
        _reservations[MessageHashUtils.toTypedDataHash(IERC20Permit(a.token).DOMAIN_SEPARATOR(), transfer)] = _era();
        _setAside(a.token, a.value);
    }

    /// @notice Where the money is.
    function treasury() public view virtual returns (address);

    /// @dev A token asks this by `staticcall`, so nothing can be counted here. The key's word alone is never enough.
    function isValidSignature(bytes32 digest, bytes calldata signature) external view returns (bytes4) {
        // These compare a state and a counter, neither of which an outsider can nudge.
        // slither-disable-next-line incorrect-equality
        bool valid =
            state() == State.Live && _reservations[digest] == _era() && _rawSignatureValidation(digest, signature);
        return valid ? IERC1271.isValidSignature.selector : bytes4(0xffffffff);
    }

    /// @notice A counterparty's check.
    /// @return valid Whether `id` is the mandate in force.
    /// @return current Whether it is live, and if not, why.
    /// @return bonded How much of the mandate's bond asset is posted, not locked by claims and not under notice.
    /// @return liveUntil The last second of the lease, or of the mandate if that comes first.
    function verifyMandate(bytes32 id)
        external
        view
        returns (bool valid, State current, uint256 bonded, uint32 liveUntil)
    {
        current = state();
        valid = current != State.Unissued && id == _terms.id;
        bonded = _terms.bondAsset == address(0) ? 0 : bond.standing(_terms.bondAsset);
        liveUntil = _session.liveUntil;
    }

    /// @notice Reverts with the reason unless the scope and the budget have room for this call now.
    function checkCall(address target, uint256 value, bytes calldata data) external view {
        (address asset, uint256 amount,) = _judge(_session.revision, target, value, data);
        uint256 left = _left(_session.revision, asset, uint32(block.timestamp));
        if (amount > left) revert RollingWindow.OverRateLimit(amount, left);
    }

    function budgetOf(address asset) external view returns (Budget memory budget, uint256 left) {
        return (_budgets[_session.revision][asset], _left(_session.revision, asset, uint32(block.timestamp)));
    }

    /// @dev Calls from the treasury, and reverts if the call fails. With data, the target must be a contract.
    function _call(address target, uint256 value, bytes calldata data) internal virtual;

    /// @param data A whole call of `transfer`.
    function _transfer(address token, bytes calldata data) internal virtual;

    function _approve(address token, address spender, uint256 amount) internal virtual;

    /// @dev Sees to it that this address can honour an authorization of its own.
    function _setAside(address token, uint256 amount) internal virtual;

    /// @dev A wrong signature takes the same path as a right one, so that an estimate made with a placeholder holds.
    /// The EntryPoint undoes the charges unless the signature is right and the time is in the returned range.
    function _validateUserOp(PackedUserOperation calldata op, bytes32 opHash, bytes calldata signature)
        internal
        override
        returns (uint256)
    {
        (uint24 revision, uint256 liveUntil, State stored) = (_session.revision, _session.liveUntil, _session.state);
        if (stored != State.Live) revert WrongState(stored);
        // A paymaster that holds an allowance could bill the account in tokens, uncounted.
        if (op.paymasterAndData.length != 0) revert PaymasterRefused();
        bool signed = _rawSignatureValidation(opHash, signature);
        uint32 time = _chargeOperation(revision, op.callData);
        _chargeFee(op, time, signed);
        if (time == 0) revert MalformedCall();
        unchecked {
            uint256 validUntil = Math.min(liveUntil, uint256(time) + TIME_SLACK);
            return (uint256(time - 1) << 208) | (validUntil << 160) | (signed ? 0 : 1);
        }
    }

    function _rawSignatureValidation(bytes32 hash, bytes calldata signature) internal view override returns (bool) {
        // The third value only details the problem.
        // slither-disable-next-line unused-return
        (address signer, ECDSA.RecoverError problem,) = ECDSA.tryRecoverCalldata(hash, signature);
        return problem == ECDSA.RecoverError.NoError && signer == _session.agent;
    }

    function _isOwnMachinery(address target) internal view virtual override returns (bool) {
        return target == address(this) || target == address(entryPoint()) || target == address(bond);
    }

    /// @dev Only the standard encoding passes, so validation and execution cannot read the bytes differently.
    function _chargeOperation(uint24 revision, bytes calldata callData) private returns (uint32 time) {
        if (bytes4(callData) == this.reserve.selector) return _chargeReservation(revision, callData);
        if (bytes4(callData) != this.execute.selector) revert CallRefused(address(this), bytes4(callData));
        // The selector, five arguments and the length of `data`, then `data` in whole words.
        uint256 length = _word(callData, 5);
        unchecked {
            // Dividing first rounds up to a word.
            // slither-disable-next-line divide-before-multiply
            bool exact = length < callData.length && callData.length == 196 + ((length + 31) / 32) * 32;
            if (!exact || _word(callData, 2) != 160) revert MalformedCall();
        }
        if (_word(callData, 0) > type(uint160).max || _word(callData, 3) > type(uint32).max) revert MalformedCall();
        time = uint32(_word(callData, 3));
        (address asset, uint256 amount, Grant storage grant) =
            _judge(revision, address(uint160(_word(callData, 0))), _word(callData, 1), callData[196:196 + length]);
        _charge(asset, amount, grant, time, TIME_SLACK);
    }

    function _chargeReservation(uint24 revision, bytes calldata callData) private returns (uint32) {
        if (callData.length != 4 + 8 * 32) revert MalformedCall();
        (Authorization memory a, uint32 time) = abi.decode(callData[4:], (Authorization, uint32));
        // Otherwise reservations could be saved up over many windows and settled in one.
        uint256 latest = time + AUTHORIZATION_LIFE;
        if (a.validBefore > latest) revert AuthorizationTooLong(a.validBefore, latest);
        _charge(a.token, a.value, _judgeTransfer(revision, a.token, a.to, a.value), time, AUTHORIZATION_LIFE);
        return time;
    }

    /// @dev Charges the most that the operation could cost. Half of the day's fees can be put up at once, and the
    /// other half is earned back over a day, so no 24 hours see more than the whole.
    function _chargeFee(PackedUserOperation calldata op, uint256 time, bool signed) private {
        (uint256 cap, uint256 perDay) = (_terms.feeCap, _terms.feesPerDay);
        uint256 limits = uint256(op.accountGasLimits);
        // The EntryPoint holds each gas value to 120 bits, and the clock matters only for a fee under the 96-bit cap.
        unchecked {
            uint256 fee = ((limits >> 128) + uint128(limits) + op.preVerificationGas) * uint128(uint256(op.gasFees));
            uint256 day = 1 days + TIME_SLACK;
            uint256 clock = Math.max(_session.feeClock, time) + (fee * 2 * day + perDay - 1) / perDay;
            // Bundlers estimate with enormous gas limits. An unsigned operation never runs, so it is spared these.
            if (signed && fee > cap) revert OverFeeCap(fee, cap);
            if (signed && clock > time + day) revert OverFeeBudget(fee);
            _session.feeClock = uint32(Math.min(clock, type(uint32).max));
        }
    }

    function _receipt(bytes32 ref) private {
        bytes32 action = keccak256(msg.data);
        bytes32 head = keccak256(abi.encode(receiptHead, action));
        receiptHead = head;
        emit Receipt(ref, action, head);
    }

    /// @dev Changes with each issue, freeze and thaw, and is never zero once the mandate is issued.
    function _era() private view returns (uint256) {
        return (uint256(_session.revision) << 32) | epoch;
    }
}
