// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";
import {Mandate} from "./Mandate.sol";
import {SessionAccount} from "./SessionAccount.sol";

/// @notice A mandate that holds its own money. Unaudited.
contract MandateAccount is SessionAccount {
    using SafeERC20 for IERC20;

    event Recovered(address indexed target, uint256 value, bytes data);

    constructor(address principal_, address[] memory members, uint256 quorum_, address arbiter)
        Mandate(principal_, members, quorum_, arbiter)
    {}

    /// @notice The principal's way out, in any state: any call, such as a transfer or a withdrawal of the deposit.
    function recover(address target, uint256 value, bytes calldata data) external onlyPrincipal {
        emit Recovered(target, value, data);
        _call(target, value, data);
    }

    function treasury() public view override returns (address) {
        return address(this);
    }

    function _issuer() internal view override returns (address) {
        return principal;
    }

    function _call(address target, uint256 value, bytes calldata data) internal override {
        if (data.length == 0) return Address.sendValue(payable(target), value);
        // A failure reverts, and nobody is there to read a result.
        // slither-disable-next-line unused-return
        Address.functionCallWithValue(target, data, value);
    }

    function _transfer(address token, bytes calldata data) internal override {
        IERC20(token).safeTransfer(address(uint160(_word(data, 0))), _word(data, 1));
    }

    function _approve(address token, address spender, uint256 amount) internal override {
        IERC20(token).forceApprove(spender, amount);
    }

    /// @dev The money is here already.
    function _setAside(address, uint256) internal override {}
}
