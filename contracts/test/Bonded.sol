// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Bond, Voucher} from "../src/Bond.sol";
import {Ballot} from "../src/Guardians.sol";
import {Base} from "./Base.sol";

/// @dev An account with a bond of $1,000, and an arbiter who is none of its guardians.
abstract contract Bonded is Base {
    address internal constant ARBITER = address(0xa4b);

    Bond internal bond;

    function setUp() public virtual override {
        arbiter = ARBITER;
        super.setUp();
        post(1000 * USD);
    }

    function post(uint256 amount) internal {
        bond = account.bond();
        lend(PRINCIPAL, amount);
        vm.prank(PRINCIPAL);
        bond.post(address(dollar), amount);
    }

    function lend(address who, uint256 amount) internal {
        dollar.mint(who, amount);
        vm.prank(who);
        dollar.approve(address(bond), amount);
    }

    function vouch(Voucher memory voucher, uint256 key) internal view returns (bytes memory) {
        bytes32 domain = keccak256("EIP712Domain(string name,uint256 chainId)");
        domain = keccak256(abi.encode(domain, keccak256("Proof of Mandate"), block.chainid));
        bytes32 kind = keccak256("Voucher(bytes32 mandate,bytes32 evidence,address claimant,uint32 issued)");
        return signature(key, keccak256(abi.encodePacked("\x19\x01", domain, keccak256(abi.encode(kind, voucher)))));
    }

    /// @dev The claimant is given the deposit first.
    function tryClaim(address claimant, Voucher memory voucher, uint256 key, uint256 amount)
        internal
        returns (bytes4 refusal)
    {
        lend(claimant, bond.depositFor(amount));
        return attempt(claimant, abi.encodeCall(Bond.claim, (voucher, vouch(voucher, key), address(dollar), amount)));
    }

    function attempt(address who, bytes memory data) internal returns (bytes4 refusal) {
        vm.prank(who);
        (bool done, bytes memory reason) = address(bond).call(data);
        require(done || reason.length >= 4);
        return done ? bytes4(0) : bytes4(reason);
    }

    function tryRule(address who, bytes32 id, uint96 award) internal returns (bytes4 refusal) {
        return attempt(who, abi.encodeCall(Bond.rule, (id, award, new Ballot[](0))));
    }

    function bonded() internal view returns (uint256 amount) {
        (,, amount,) = account.verifyMandate(ID);
    }
}
