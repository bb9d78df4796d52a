// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";

// The chain's own coin, as ERC-7528 names it.
address constant NATIVE = 0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE;

function sendAsset(address asset, address to, uint256 amount) {
    if (asset == NATIVE) Address.sendValue(payable(to), amount);
    else SafeERC20.safeTransfer(IERC20(asset), to, amount);
}

function balanceOf(address asset, address holder) view returns (uint256) {
    return asset == NATIVE ? holder.balance : IERC20(asset).balanceOf(holder);
}
