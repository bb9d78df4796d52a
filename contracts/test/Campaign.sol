// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Vm} from "./Outside.sol";

/// @dev An invariant run in which forge plays one contract's `moves` in random order.
abstract contract Campaign {
    struct FuzzSelector {
        address addr;
        bytes4[] selectors;
    }

    address private player;
    bytes4[] internal moves;

    function enlist(string memory artifact) internal returns (address made) {
        bytes memory code = Vm(address(uint160(uint256(keccak256("hevm cheat code"))))).getCode(artifact);
        assembly {
            made := create(0, add(code, 32), mload(code))
        }
        player = made;
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = player;
    }

    function targetSelectors() external view returns (FuzzSelector[] memory targets) {
        targets = new FuzzSelector[](1);
        targets[0] = FuzzSelector(player, moves);
    }
}
