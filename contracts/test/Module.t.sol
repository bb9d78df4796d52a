// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Payouts} from "../local/Payouts.sol";
import {NATIVE} from "../src/Assets.sol";
import {Guardians} from "../src/Guardians.sol";
import {Mandate} from "../src/Mandate.sol";
import {MandateModule} from "../src/MandateModule.sol";
import {Authorization} from "../src/SessionAccount.sol";
import {State} from "../src/Terms.sol";
import {Base} from "./Base.sol";
import {Safe} from "./Outside.sol";

contract ModuleTest is Base {
    constructor() {
        useSafe();
    }

    function test_it_pays_from_each_version_of_safe() public {
        string memory earlier = vm.readFile(string.concat(SAFE_PACKAGE, "test/json/safeDeployment.json"));
        string[4] memory versions = [".safe130", ".safe130l2", ".safe141", ".safe141l2"];
        for (uint256 i = 0; i < versions.length; i++) {
            safeCode = vm.parseJsonBytes(earlier, versions[i]);
            openAccount();
            pays(1);
            vm.assertEq(dollar.balanceOf(treasury), 1_000_000 * USD - 1);
        }
    }

    function test_neither_the_principal_nor_one_owner_can_set_the_terms() public {
        address[2] memory keys = [PRINCIPAL, owners[0]];
        for (uint256 i = 0; i < keys.length; i++) {
            vm.expectPartialRevert(Guardians.NotPrincipal.selector);
            vm.prank(keys[i]);
            account.issue(THIEF, terms, rules, budgets);
        }
    }

    function test_an_owner_cannot_be_the_session_key() public {
        vm.expectPartialRevert(Mandate.UnfitAgent.selector);
        vm.prank(treasury);
        account.issue(owners[1], terms, rules, budgets);
    }

    function test_removing_the_module_stops_payments_and_purchases_and_counterparties_see_it() public {
        Authorization memory a = Authorization(address(dollar), ALICE, 5 * USD, 0, clock() + 10 minutes, 0);
        send(reservation(a));
        vm.prank(treasury);
        Safe(treasury).disableModule(address(1), address(account));
        send(transfer(ALICE, 1));
        settle(a);
        vm.assertEq(dollar.balanceOf(ALICE), 0);
        (, State state,,) = account.verifyMandate(ID);
        vm.assertEq(uint256(state), uint256(State.Detached));

        vm.prank(PRINCIPAL);
        MandateModule(payable(account)).sweep(address(dollar));
        vm.prank(treasury);
        MandateModule(payable(account)).sweep(NATIVE);
        vm.assertEq(dollar.balanceOf(treasury), 1_000_000 * USD);
        vm.assertEq(treasury.balance + BUNDLER.balance, 1000 ether);
    }

    function test_an_allowance_of_the_owners_is_neither_used_nor_lost() public {
        vm.prank(treasury);
        dollar.approve(address(payouts), 700 * USD);
        send(call(address(payouts), 0, abi.encodeCall(Payouts.pay, (ALICE, 50 * USD))));
        vm.assertEq(dollar.balanceOf(ALICE), 50 * USD);
        vm.assertEq(dollar.allowance(treasury, address(payouts)), 700 * USD);
    }

    function test_a_call_that_fails_in_the_safe_leaves_no_receipt() public {
        vm.prank(treasury);
        dollar.transfer(owners[0], 1_000_000 * USD);
        bytes32 head = account.receiptHead();
        send(transfer(ALICE, 1));
        vm.assertEq(account.receiptHead(), head);
    }
}
