// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {NATIVE} from "../src/Assets.sol";
import {Bond, Voucher} from "../src/Bond.sol";
import {Claims} from "../src/Claims.sol";
import {Ballot, Guardians} from "../src/Guardians.sol";
import {Bonded} from "./Bonded.sol";

contract BondTest is Bonded {
    address private constant BOB = address(0xb0b2);

    function claim(address seller, uint256 amount) private returns (bytes32) {
        vm.assertEq(tryClaim(seller, Voucher(ID, "permit", seller, clock()), NOTARY_KEY, amount), bytes4(0));
        return bond.claimId("permit", seller);
    }

    function rule(bytes32 id, uint96 award) private {
        vm.assertEq(tryRule(ARBITER, id, award), bytes4(0));
    }

    function tryWithdraw() private returns (bytes4) {
        return attempt(PRINCIPAL, abi.encodeCall(Bond.withdraw, (address(dollar))));
    }

    function giveNotice() private {
        attempt(PRINCIPAL, abi.encodeCall(Bond.giveNotice, (address(dollar))));
    }

    function test_a_claim_locks_its_amount_and_an_award_is_paid_once_with_the_deposit() public {
        bytes32 id = claim(ALICE, 200 * USD);
        vm.assertEq(bonded(), 800 * USD);
        vm.assertEq(tryRule(ARBITER, id, 200 * USD + 1), Bond.OverClaim.selector);
        rule(id, 150 * USD);
        vm.assertEq(tryRule(ARBITER, id, 200 * USD), Bond.NotOpen.selector);
        pass(7 days - 1);
        bond.collect(id);
        vm.assertEq(dollar.balanceOf(ALICE), 10 * USD);
        pass(1);
        bond.collect(id);
        vm.assertEq(dollar.balanceOf(ALICE), 160 * USD);
        vm.assertEq(bonded(), 850 * USD);
        vm.assertEq(attempt(ALICE, abi.encodeCall(Bond.collect, (id))), Bond.NothingDue.selector);
        vm.assertEq(
            tryClaim(ALICE, Voucher(ID, "permit", ALICE, clock()), NOTARY_KEY, 1), Claims.AlreadyClaimed.selector
        );
    }

    function test_only_the_seller_that_a_fresh_voucher_names_can_claim() public {
        Voucher memory voucher = Voucher(ID, "permit", ALICE, clock());
        vm.assertEq(tryClaim(THIEF, voucher, NOTARY_KEY, 1), Bond.NotClaimant.selector);
        vm.assertEq(tryClaim(ALICE, voucher, AGENT_KEY, 1), Bond.BadVoucher.selector);
        vm.assertEq(
            tryClaim(ALICE, Voucher("other", "permit", ALICE, clock()), NOTARY_KEY, 1), Bond.BadVoucher.selector
        );
        vm.assertEq(attempt(THIEF, abi.encodeCall(Bond.cover, (ID, THIEF, address(dollar)))), Bond.NotAccount.selector);
        vm.assertEq(tryClaim(ALICE, voucher, NOTARY_KEY, 0), Claims.EmptyClaim.selector);
        vm.assertEq(tryClaim(ALICE, voucher, NOTARY_KEY, 1000 * USD + 1), Claims.OverBond.selector);
        pass(7 days);
        vm.assertEq(tryClaim(ALICE, voucher, NOTARY_KEY, 1), Bond.TooLateToClaim.selector);
        voucher.issued++;
        vm.assertEq(tryClaim(ALICE, voucher, NOTARY_KEY, 1), bytes4(0));
    }

    function test_a_reissue_or_a_revocation_strands_no_seller() public {
        (terms.notary, terms.bondAsset) = (address(0), NATIVE);
        issue();
        for (uint256 i = 0; i < 2; i++) {
            vm.prank(guardians[i]);
            account.voteToRevoke();
        }
        claim(ALICE, 1);
    }

    function test_an_idle_claim_costs_its_deposit_if_dismissed_and_half_if_it_lapses() public {
        rule(claim(THIEF, 1000 * USD), 0);
        vm.assertEq(bonded(), 1050 * USD);
        bytes32 id = claim(BOB, 1000 * USD);
        pass(14 days - 1);
        bond.settle(address(dollar), 10);
        vm.assertEq(bonded(), 50 * USD);
        pass(1);
        vm.assertEq(tryRule(ARBITER, id, 1), Bond.NotOpen.selector);
        bond.collect(id);
        vm.assertEq(dollar.balanceOf(BOB), 25 * USD);
        vm.assertEq(bonded(), 1075 * USD);
    }

    function test_being_first_gains_nothing_and_a_sham_claim_takes_nothing() public {
        bytes32 first = claim(BOB, 1000 * USD);
        rule(first, 1000 * USD);
        pass(7 days - 1);
        bytes32 second = claim(ALICE, 1000 * USD);
        claim(PRINCIPAL, 1000 * USD);
        rule(second, 1000 * USD);
        pass(14 days - 1);
        bond.collect(first);
        vm.assertEq(dollar.balanceOf(BOB), 50 * USD);
        pass(1);
        bond.collect(first);
        bond.collect(second);
        // Each has the deposit back, and half of the bond and of what the sham forfeited.
        vm.assertEq(dollar.balanceOf(BOB), 562.5e6);
        vm.assertEq(dollar.balanceOf(ALICE), 562.5e6);
    }

    function test_a_withdrawal_waits_for_its_notice_and_leaves_what_is_claimed() public {
        vm.assertEq(tryWithdraw(), Bond.BondLocked.selector);
        giveNotice();
        vm.assertEq(bonded(), 0);
        pass(7 days - 1);
        bytes32 id = claim(ALICE, 100 * USD);
        pass(7 days);
        vm.assertEq(tryWithdraw(), Bond.BondLocked.selector);
        pass(1);
        tryWithdraw();
        vm.assertEq(tryWithdraw(), Bond.LockedByClaims.selector);
        vm.assertEq(dollar.balanceOf(PRINCIPAL), 900 * USD);
        rule(id, 60 * USD);
        tryWithdraw();
        bond.collect(id);
        vm.assertEq(dollar.balanceOf(PRINCIPAL), 940 * USD);
        vm.assertEq(dollar.balanceOf(ALICE), 65 * USD);
    }

    function test_posting_again_takes_back_the_notice() public {
        giveNotice();
        pass(15 days);
        post(0);
        vm.assertEq(bonded(), 1000 * USD);
        vm.assertEq(tryWithdraw(), Bond.BondLocked.selector);
    }

    function test_guardians_have_no_say_where_there_is_an_arbiter() public {
        bytes memory slash = abi.encodeCall(Bond.slash, ("receipt", PRINCIPAL, address(dollar), 1));
        vm.assertEq(attempt(guardians[0], slash), Guardians.NotGuardian.selector);
        vm.assertEq(tryRule(guardians[0], claim(ALICE, 1), 0), Guardians.NotGuardian.selector);
    }

    function test_by_default_a_quorum_of_guardians_rules_and_a_slash_gets_ahead_of_nobody() public {
        arbiter = address(0);
        openAccount();
        post(1000 * USD);
        bytes memory slash = abi.encodeCall(Bond.slash, ("receipt", PRINCIPAL, address(dollar), 1000 * USD));
        attempt(guardians[0], slash);
        attempt(guardians[1], abi.encodeCall(Bond.slash, ("receipt", PRINCIPAL, address(dollar), 1)));
        vm.assertEq(bonded(), 1000 * USD);
        attempt(guardians[1], slash);
        vm.assertEq(attempt(guardians[2], slash), Claims.AlreadyClaimed.selector);
        bytes32 slashed = bond.claimId("receipt", PRINCIPAL);
        vm.assertEq(attempt(PRINCIPAL, abi.encodeCall(Bond.collect, (slashed))), Bond.NothingDue.selector);

        pass(6 days);
        bytes32 id = claim(ALICE, 250 * USD);
        Ballot[] memory two = new Ballot[](2);
        two[0] = ballot(0x2001, address(bond), "award", id, 250 * USD, clock());
        two[1] = ballot(0x2003, address(bond), "award", id, 250 * USD, clock());
        bond.rule(id, 250 * USD, two);
        pass(7 days);
        bond.collect(id);
        vm.assertEq(dollar.balanceOf(ALICE), 212.5e6);
    }

    function test_the_bond_can_be_the_native_coin_and_a_claimant_who_refuses_it_blocks_nobody() public {
        terms.bondAsset = NATIVE;
        issue();
        vm.deal(PRINCIPAL, 3 ether);
        vm.prank(PRINCIPAL);
        bond.post{value: 3 ether}(NATIVE, 3 ether);
        address[2] memory sellers = [address(payouts), ALICE];
        for (uint256 i = 0; i < 2; i++) {
            Voucher memory voucher = Voucher(ID, "permit", sellers[i], clock());
            bytes memory proof = vouch(voucher, NOTARY_KEY);
            vm.deal(sellers[i], 0.05 ether);
            vm.prank(sellers[i]);
            bond.claim{value: 0.05 ether}(voucher, proof, NATIVE, 1 ether);
            rule(bond.claimId("permit", sellers[i]), 1 ether);
        }
        pass(7 days);
        require(attempt(ALICE, abi.encodeCall(Bond.collect, (bond.claimId("permit", sellers[0])))) != 0);
        bond.collect(bond.claimId("permit", ALICE));
        vm.assertEq(ALICE.balance, 1.05 ether);
        vm.assertEq(bonded(), 1 ether);
    }
}
