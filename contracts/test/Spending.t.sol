// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {PackedUserOperation} from "@openzeppelin/contracts/interfaces/IERC4337.sol";
import {Payouts} from "../local/Payouts.sol";
import {RollingWindow} from "../src/RollingWindow.sol";
import {Scope, TIME_SLACK} from "../src/Scope.sol";
import {Base} from "./Base.sol";

contract SpendingTest is Base {
    bytes private constant OUT_OF_TIME = "AA22 expired or not due";

    function overLimit(uint256 asked, uint256 left) private pure returns (bytes memory) {
        return abi.encodeWithSelector(RollingWindow.OverRateLimit.selector, asked, left);
    }

    function test_the_cap_can_be_spent_and_no_more(uint96 excess) public {
        uint256 asked = 50 * USD + 1 + uint256(excess);
        refuses(transfer(ALICE, asked), abi.encodeWithSelector(Scope.OverCap.selector, asked, 50 * USD));
        pays(50 * USD);
    }

    function test_only_listed_payees_are_paid(address to) public {
        if (to != ALICE) refuses(transfer(to, 1), abi.encodeWithSelector(Scope.PayeeRefused.selector, to));
        pays(1);
    }

    function test_the_last_unit_of_the_budget_can_be_spent_and_no_more() public {
        for (uint256 i = 0; i < 9; i++) {
            pays(50 * USD);
        }
        pays(50 * USD - 1);
        refuses(transfer(ALICE, 2), overLimit(2, 1));
        pays(1);
        refuses(transfer(ALICE, 1), overLimit(1, 0));
    }

    function test_room_returns_as_each_spend_leaves_the_window() public {
        for (uint256 i = 0; i < 10; i++) {
            pays(50 * USD);
            pass(2 hours);
        }
        pass(4 hours + TIME_SLACK - 1);
        refuses(transfer(ALICE, 1), overLimit(1, 0));
        pass(1);
        pays(50 * USD);
        refuses(transfer(ALICE, 1), overLimit(1, 0));
    }

    function test_a_steady_spender_is_not_starved_by_the_buckets() public {
        for (uint256 i = 0; i < 150; i++) {
            pays(9 * USD);
            pass(30 minutes);
        }
    }

    function test_an_operation_is_valid_only_near_the_time_it_claims() public {
        refuses(transferAt(ALICE, 1, clock() + 1), OUT_OF_TIME);
        refuses(transferAt(ALICE, 1, clock() - TIME_SLACK - 1), OUT_OF_TIME);
        refuses(transferAt(ALICE, 1, 0), abi.encodeWithSelector(Scope.MalformedCall.selector));
        vm.assertEq(send(transferAt(ALICE, 1, clock() - TIME_SLACK)), "");
    }

    function test_the_native_coin_has_its_own_limits() public {
        refuses(call(THIEF, 1, ""), abi.encodeWithSelector(Scope.PayeeRefused.selector, THIEF));
        refuses(call(ALICE, 1 ether + 1, ""), abi.encodeWithSelector(Scope.OverCap.selector, 1 ether + 1, 1 ether));
        send(call(ALICE, 1 ether, ""));
        send(call(ALICE, 1 ether, ""));
        refuses(call(ALICE, 1, ""), overLimit(1, 0));
        vm.assertEq(ALICE.balance, 2 ether);
    }

    function test_a_payout_contract_shares_the_budget_and_keeps_no_allowance() public {
        bytes memory payout = call(address(payouts), 0, abi.encodeCall(Payouts.pay, (ALICE, 50 * USD)));
        for (uint256 i = 0; i < 9; i++) {
            pays(50 * USD);
        }
        send(payout);
        refuses(payout, overLimit(50 * USD, 0));
        vm.assertEq(dollar.balanceOf(ALICE), 500 * USD);
        vm.assertEq(dollar.allowance(treasury, address(payouts)), 0);
    }

    function test_one_bundle_cannot_spend_the_same_room_twice() public {
        for (uint256 i = 0; i < 9; i++) {
            pays(50 * USD);
        }
        PackedUserOperation[] memory ops = new PackedUserOperation[](2);
        for (uint256 i = 0; i < 2; i++) {
            ops[i] = unsigned(transfer(ALICE, 50 * USD));
            ops[i].nonce = (i + 1) << 64;
            signed(ops[i], AGENT_KEY);
        }
        try ENTRY_POINT.handleOps(ops, payable(BUNDLER)) {} catch {}
        vm.assertEq(dollar.balanceOf(ALICE), 450 * USD);
        submit(ops[1]);
        vm.assertEq(dollar.balanceOf(ALICE), 500 * USD);
    }

    function test_new_terms_keep_the_spending_and_drop_the_old_rules() public {
        for (uint256 i = 0; i < 10; i++) {
            pays(50 * USD);
        }
        rules[0].payees[0] = THIEF;
        issue();
        refuses(transfer(ALICE, 0), abi.encodeWithSelector(Scope.PayeeRefused.selector, ALICE));
        refuses(transfer(THIEF, 1), overLimit(1, 0));
    }

    function test_each_receipt_covers_those_before_it() public {
        bytes32 head = keccak256(abi.encode(block.chainid, account));
        for (uint256 amount = 1; amount < 4; amount++) {
            pays(amount);
            head = keccak256(abi.encode(head, keccak256(transfer(ALICE, amount))));
            vm.assertEq(account.receiptHead(), head);
        }
    }
}

contract SpendingOnSafeTest is SpendingTest {
    constructor() {
        useSafe();
    }
}
