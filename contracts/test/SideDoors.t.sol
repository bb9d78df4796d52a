// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Account} from "@openzeppelin/contracts/account/Account.sol";
import {PackedUserOperation} from "@openzeppelin/contracts/interfaces/IERC4337.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {IERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Permit.sol";
import {Guardians} from "../src/Guardians.sol";
import {MandateAccount} from "../src/MandateAccount.sol";
import {MandateModule} from "../src/MandateModule.sol";
import {NO_ARGUMENT, Scope, Shape} from "../src/Scope.sol";
import {Authorization, SessionAccount} from "../src/SessionAccount.sol";
import {Base} from "./Base.sol";

contract SideDoorsTest is Base {
    bytes private constant BAD_SIGNATURE = "AA24 signature error";

    function refusesCall(address target, bytes memory data) private {
        refuses(call(target, 0, data), abi.encodeWithSelector(Scope.CallRefused.selector, target, bytes4(data)));
    }

    function authorization(address to, uint256 value) private view returns (Authorization memory) {
        return Authorization(address(dollar), to, value, 0, clock() + 10 minutes, 0);
    }

    function test_allowances_and_permits_are_refused() public {
        refusesCall(address(dollar), abi.encodeCall(IERC20.approve, (ALICE, 1)));
        refusesCall(address(dollar), abi.encodeCall(IERC20.transferFrom, (address(account), ALICE, 1)));
        refusesCall(address(dollar), abi.encodeCall(IERC20Permit.permit, (address(account), ALICE, 1, 0, 0, 0, 0)));
        pays(1);
    }

    function test_the_account_has_no_other_entry_such_as_a_batch_or_a_delegate_call(bytes4 selector, bytes memory rest)
        public
    {
        if (selector == SessionAccount.execute.selector || selector == SessionAccount.reserve.selector) return;
        refuses(bytes.concat(selector, rest), abi.encodeWithSelector(Scope.CallRefused.selector, account, selector));
    }

    function test_the_account_its_bond_and_the_entry_point_cannot_be_called() public {
        rules[2].shape.anyPayee = true;
        issue();
        refusesCall(address(account), transfer(ALICE, 1));
        refusesCall(address(ENTRY_POINT), abi.encodeWithSignature("withdrawTo(address,uint256)", THIEF, 1));
        refusesCall(address(ENTRY_POINT), "");
        refusesCall(treasury, "");
        refusesCall(address(account.bond()), "");
        vm.assertEq(send(call(THIEF, 1, "")), "");
    }

    function test_odd_call_data_is_refused() public {
        bytes memory malformed = abi.encodeWithSelector(Scope.MalformedCall.selector);
        bytes4 selector = IERC20.transfer.selector;
        refuses(bytes.concat(transfer(ALICE, 1), hex"00"), malformed);
        refuses(call(address(dollar), 0, abi.encodeWithSelector(selector, ALICE)), malformed);
        refuses(call(address(dollar), 0, abi.encodeWithSelector(selector, ALICE, 1, 1)), malformed);
        refuses(
            call(address(dollar), 0, abi.encodeWithSelector(selector, (1 << 160) + uint256(uint160(ALICE)), 1)),
            malformed
        );
        refuses(
            call(address(dollar), 1, abi.encodeWithSelector(selector, ALICE, 1)),
            abi.encodeWithSelector(Scope.ValueRefused.selector, 1)
        );
        refuses("", abi.encodeWithSelector(Scope.CallRefused.selector, account, bytes4(0)));
        pays(1);
    }

    function test_only_the_session_key_signs() public {
        vm.assertEq(submit(signed(unsigned(transfer(ALICE, 1)), 0xbad)), BAD_SIGNATURE);
        vm.assertEq(submit(unsigned(transfer(ALICE, 1))), BAD_SIGNATURE);
        pays(1);
    }

    function test_an_operation_runs_once_on_one_account_of_one_chain() public {
        PackedUserOperation memory op = signed(unsigned(transfer(ALICE, 1)), AGENT_KEY);
        vm.chainId(1);
        vm.assertEq(submit(op), BAD_SIGNATURE);
        vm.chainId(31337);
        vm.assertEq(submit(op), "");
        vm.assertEq(submit(op), "AA25 invalid account nonce");
        openAccount();
        op.sender = address(account);
        vm.assertEq(submit(op), BAD_SIGNATURE);
        vm.assertEq(dollar.balanceOf(ALICE), 1);
    }

    function test_fees_cannot_drain_the_account() public {
        PackedUserOperation memory op = unsigned(transfer(ALICE, 0));
        op.preVerificationGas = 9_500_001;
        vm.assertEq(
            submit(signed(op, AGENT_KEY)),
            abi.encodeWithSelector(SessionAccount.OverFeeCap.selector, 0.01 ether + 1 gwei, 0.01 ether)
        );
        op.preVerificationGas--;
        while (submit(signed(op, AGENT_KEY)).length == 0) op.nonce++;
        vm.assertEq(submit(op), abi.encodeWithSelector(SessionAccount.OverFeeBudget.selector, 0.01 ether));
        vm.assertLe(BUNDLER.balance, 0.5 ether);
        pass(1 hours);
        vm.assertEq(send(transfer(ALICE, 1)), "");
    }

    function test_a_paymaster_is_refused() public {
        PackedUserOperation memory op = unsigned(transfer(ALICE, 1));
        op.paymasterAndData = abi.encodePacked(THIEF, uint128(1), uint128(1));
        vm.assertEq(submit(signed(op, AGENT_KEY)), abi.encodeWithSelector(SessionAccount.PaymasterRefused.selector));
    }

    function test_the_session_key_cannot_call_the_account_directly() public {
        address agent = vm.addr(AGENT_KEY);
        vm.expectPartialRevert(Account.AccountUnauthorized.selector);
        vm.prank(agent);
        account.execute(THIEF, 1, "", 0, 0);
        vm.expectPartialRevert(Account.AccountUnauthorized.selector);
        vm.prank(agent);
        account.reserve(authorization(THIEF, 1), 0, 0);
        vm.expectPartialRevert(Guardians.NotPrincipal.selector);
        vm.prank(agent);
        account.issue(agent, terms, rules, budgets);
        vm.expectPartialRevert(Guardians.NotPrincipal.selector);
        vm.prank(agent);
        if (safeCode.length == 0) MandateAccount(payable(account)).recover(THIEF, 1, "");
        else MandateModule(payable(account)).sweep(address(dollar));
    }

    function test_a_signature_moves_only_what_an_operation_reserved() public {
        Authorization memory a = authorization(ALICE, 5 * USD);
        settle(a);
        vm.assertEq(dollar.balanceOf(ALICE), 0);
        send(reservation(a));
        settle(authorization(ALICE, 5 * USD + 1));
        settle(authorization(THIEF, 5 * USD));
        vm.assertEq(dollarsHeld(), 1_000_000 * USD);
        vm.assertEq(account.isValidSignature(digestOf(a), signature(0xbad, digestOf(a))), bytes4(0xffffffff));
        settle(a);
        vm.assertEq(dollar.balanceOf(ALICE), 5 * USD);
    }

    function test_a_reservation_is_judged_as_a_transfer_and_cannot_be_saved_up() public {
        refuses(reservation(authorization(THIEF, 1)), abi.encodeWithSelector(Scope.PayeeRefused.selector, THIEF));
        refuses(
            reservation(authorization(ALICE, 51 * USD)),
            abi.encodeWithSelector(Scope.OverCap.selector, 51 * USD, 50 * USD)
        );
        Authorization memory a = authorization(ALICE, 1);
        a.validBefore = clock() + 15 minutes + 1;
        refuses(
            reservation(a),
            abi.encodeWithSelector(SessionAccount.AuthorizationTooLong.selector, a.validBefore, a.validBefore - 1)
        );
    }

    function test_a_reservation_dies_with_the_lease_and_with_a_freeze() public {
        terms.heartbeat = 1 minutes;
        issue();
        Authorization memory a = authorization(ALICE, 1);
        vm.assertEq(send(reservation(a)), "");
        pass(61);
        settle(a);
        vm.prank(guardians[0]);
        account.renew();
        for (uint256 i = 0; i < 2; i++) {
            vm.prank(guardians[i]);
            account.voteToFreeze();
        }
        settle(a);
        for (uint256 i = 0; i < 2; i++) {
            vm.prank(guardians[i]);
            account.voteToThaw(vm.addr(AGENT_KEY));
        }
        settle(a);
        vm.assertEq(dollar.balanceOf(ALICE), 0);
        pays(1);
    }

    function test_not_even_the_principal_can_grant_an_uncounted_call() public {
        Shape memory free = Shape(address(0), 2, NO_ARGUMENT, NO_ARGUMENT, true);
        expectUnsafe(address(payouts), IERC20.approve.selector, free);
        expectUnsafe(address(dollar), IERC20.transfer.selector, free);
        expectUnsafe(address(dollar), bytes4(keccak256("burn(uint256)")), free);
        expectUnsafe(address(ENTRY_POINT), bytes4(keccak256("withdrawTo(address,uint256)")), free);
        expectUnsafe(address(account), MandateAccount.recover.selector, free);
        expectUnsafe(treasury, bytes4(keccak256("enableModule(address)")), free);
        expectUnsafe(THIEF, 0x12345678, free);
        expectUnsafe(address(payouts), 0x12345678, Shape(address(dollar), 2, 0, 2, false));
    }

    function expectUnsafe(address target, bytes4 selector, Shape memory shape) private {
        (rules[0].target, rules[0].selector, rules[0].shape) = (target, selector, shape);
        address agent = vm.addr(AGENT_KEY);
        vm.expectRevert(abi.encodeWithSelector(Scope.UnsafeRule.selector, target, selector));
        vm.prank(issuer);
        account.issue(agent, terms, rules, budgets);
    }
}

contract SideDoorsOnSafeTest is SideDoorsTest {
    constructor() {
        useSafe();
    }
}
