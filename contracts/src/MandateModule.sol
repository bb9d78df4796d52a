// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {NATIVE, balanceOf, sendAsset} from "./Assets.sol";
import {Mandate} from "./Mandate.sol";
import {SessionAccount} from "./SessionAccount.sol";
import {State} from "./Terms.sol";

/// @dev What Safe 1.3.0 and later have in common.
interface ISafe {
    function execTransactionFromModuleReturnData(address to, uint256 value, bytes calldata data, uint8 operation)
        external
        returns (bool success, bytes memory result);
    function isModuleEnabled(address module) external view returns (bool);
    function isOwner(address owner) external view returns (bool);
}

/// @notice A mandate over the money in an existing Safe. Only the Safe sets its terms. Unaudited.
/// @dev The module is the ERC-4337 sender and pays its own gas. So validation stays in its own storage, and the Safe
/// keeps its fallback handler, nonce and signatures.
contract MandateModule is SessionAccount {
    /// @dev Safe's plain call. The other operation, a delegate call, could rewrite the Safe.
    uint8 private constant CALL = 0;

    ISafe private immutable _safe;

    event Swept(address indexed asset, uint256 amount);

    constructor(address principal_, address[] memory members, uint256 quorum_, address arbiter, ISafe safe)
        Mandate(principal_, members, quorum_, arbiter)
    {
        _safe = safe;
    }

    /// @notice Sends the Safe what the module itself holds: gas money, or what was set aside for a purchase that was
    /// never settled.
    function sweep(address asset) external {
        if (msg.sender != principal && msg.sender != address(_safe)) revert NotPrincipal(msg.sender);
        uint256 deposit = asset == NATIVE ? entryPoint().balanceOf(address(this)) : 0;
        uint256 amount = balanceOf(asset, address(this)) + deposit;
        emit Swept(asset, amount);
        if (deposit != 0) entryPoint().withdrawTo(payable(this), deposit);
        sendAsset(asset, address(_safe), amount);
    }

    function treasury() public view override returns (address) {
        return address(_safe);
    }

    function state() public view override returns (State current) {
        current = super.state();
        bool running = current == State.Live || current == State.Suspended;
        if (running && !_safe.isModuleEnabled(address(this))) return State.Detached;
    }

    /// @dev Were it the principal's one key, that key could go around the owners' threshold.
    function _issuer() internal view override returns (address) {
        return address(_safe);
    }

    function _hasRole(address key) internal view override returns (bool) {
        return super._hasRole(key) || _safe.isOwner(key);
    }

    function _isOwnMachinery(address target) internal view override returns (bool) {
        return target == address(_safe) || super._isOwnMachinery(target);
    }

    function _call(address target, uint256 value, bytes calldata data) internal override {
        if (data.length != 0 && target.code.length == 0) revert Address.AddressEmptyCode(target);
        _fromSafe(target, value, data);
    }

    function _transfer(address token, bytes calldata data) internal override {
        _callToken(token, data);
    }

    /// @dev Some tokens refuse to change an allowance that is not zero.
    function _approve(address token, address spender, uint256 amount) internal override {
        _callToken(token, abi.encodeCall(IERC20.approve, (spender, 0)));
        if (amount != 0) _callToken(token, abi.encodeCall(IERC20.approve, (spender, amount)));
    }

    /// @dev Only the owners sign for the Safe, so a purchase is paid from here.
    function _setAside(address token, uint256 amount) internal override {
        _callToken(token, abi.encodeCall(IERC20.transfer, (address(this), amount)));
    }

    /// @dev A token may fail by returning false, and succeed by returning nothing.
    function _callToken(address token, bytes memory data) private {
        bytes memory result = _fromSafe(token, 0, data);
        bool done = result.length == 0 ? token.code.length != 0 : abi.decode(result, (bool));
        if (!done) revert SafeERC20.SafeERC20FailedOperation(token);
    }

    function _fromSafe(address target, uint256 value, bytes memory data) private returns (bytes memory) {
        (bool success, bytes memory result) = _safe.execTransactionFromModuleReturnData(target, value, data, CALL);
        return Address.verifyCallResult(success, result);
    }
}
