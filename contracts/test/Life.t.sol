// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Ballot, Guardians} from "../src/Guardians.sol";
import {Mandate} from "../src/Mandate.sol";
import {MandateAccount} from "../src/MandateAccount.sol";
import {State} from "../src/Terms.sol";
import {Base} from "./Base.sol";

contract LifeTest is Base {
    bytes private constant OUT_OF_TIME = "AA22 expired or not due";

    function vote(uint256 guardian, bytes memory motion) private returns (bytes memory refusal) {
        return act(guardians[guardian], motion);
    }

    function act(address who, bytes memory data) private returns (bytes memory refusal) {
        vm.prank(who);
        (, refusal) = address(account).call(data);
    }

    function isStopped(State state) private {
        refuses(transfer(ALICE, 1), abi.encodeWithSelector(Mandate.WrongState.selector, state));
    }

    function test_payments_stop_when_the_lease_ends_until_a_guardian_renews() public {
        terms.heartbeat = 10 minutes;
        issue();
        pass(10 minutes);
        pays(1);
        pass(1);
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
        refuses(transferAt(ALICE, 1, clock() - 1), OUT_OF_TIME);
        act(vm.addr(AGENT_KEY), abi.encodeCall(Mandate.renew, ()));
        issue();
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
        vote(2, abi.encodeCall(Mandate.renew, ()));
        pays(1);
    }

    function test_no_lease_outlasts_the_mandate() public {
        terms.heartbeat = 10 minutes;
        issue();
        vm.warp(terms.expiry);
        vote(0, abi.encodeCall(Mandate.renew, ()));
        pays(1);
        pass(1);
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
        vm.assertEq(uint256(account.state()), uint256(State.Expired));
    }

    function test_a_mandate_cannot_be_made_endless_by_an_expiry_of_zero() public {
        terms.expiry = 0;
        bytes memory refusal =
            act(PRINCIPAL, abi.encodeCall(Mandate.issue, (vm.addr(AGENT_KEY), terms, rules, budgets)));
        vm.assertEq(refusal, abi.encodeWithSelector(Mandate.BadTerms.selector));
    }

    function test_a_freeze_takes_a_quorum_of_distinct_guardians_with_fresh_votes() public {
        bytes memory freeze = abi.encodeCall(Mandate.voteToFreeze, ());
        vote(0, freeze);
        vote(0, freeze);
        vm.assertEq(act(THIEF, freeze), abi.encodeWithSelector(Guardians.NotGuardian.selector, THIEF));
        pass(7 days + 1);
        vote(1, freeze);
        pays(1);
        vote(2, freeze);
        isStopped(State.Frozen);
        issue();
        isStopped(State.Frozen);
    }

    function test_votes_from_before_a_thaw_do_not_count_after_it() public {
        bytes memory freeze = abi.encodeCall(Mandate.voteToFreeze, ());
        bytes memory thaw = abi.encodeCall(Mandate.voteToThaw, (vm.addr(AGENT_KEY)));
        vote(0, freeze);
        vote(1, freeze);
        vote(0, thaw);
        isStopped(State.Frozen);
        vote(1, thaw);
        vote(2, freeze);
        pays(1);
    }

    function test_the_breaker_can_only_freeze_and_the_thaw_replaces_the_key() public {
        address agent = vm.addr(AGENT_KEY);
        vm.assertEq(
            act(THIEF, abi.encodeCall(Mandate.trip, (0))), abi.encodeWithSelector(Mandate.NotBreaker.selector, THIEF)
        );
        act(BREAKER, abi.encodeCall(Mandate.trip, (0)));
        isStopped(State.Frozen);

        bytes memory thaw = abi.encodeCall(Mandate.voteToThaw, (vm.addr(0x4e3)));
        vm.assertEq(act(BREAKER, thaw), abi.encodeWithSelector(Guardians.NotGuardian.selector, BREAKER));
        bytes memory unfit = abi.encodeWithSelector(Mandate.UnfitAgent.selector, agent);
        vm.assertEq(vote(0, abi.encodeCall(Mandate.voteToThaw, (agent))), unfit);
        vote(0, thaw);
        vote(1, thaw);
        vm.assertEq(act(PRINCIPAL, abi.encodeCall(Mandate.issue, (agent, terms, rules, budgets))), unfit);
        refuses(transfer(ALICE, 1), "AA24 signature error");
        submit(signed(unsigned(transfer(ALICE, 1)), 0x4e3));
        vm.assertEq(dollar.balanceOf(ALICE), 1);
    }

    function test_the_session_key_can_hold_no_other_role() public {
        arbiter = address(0xa4b);
        openAccount();
        address[5] memory roles = [PRINCIPAL, NOTARY, BREAKER, guardians[1], arbiter];
        for (uint256 i = 0; i < roles.length; i++) {
            bytes memory refusal = act(PRINCIPAL, abi.encodeCall(Mandate.issue, (roles[i], terms, rules, budgets)));
            vm.assertEq(refusal, abi.encodeWithSelector(Mandate.UnfitAgent.selector, roles[i]));
        }
    }

    function test_revocation_is_final_and_the_principal_still_recovers_everything() public {
        pays(1);
        vote(0, abi.encodeCall(Mandate.voteToRevoke, ()));
        vote(1, abi.encodeCall(Mandate.voteToRevoke, ()));
        for (uint256 i = 0; i < 3; i++) {
            vote(i, abi.encodeCall(Mandate.voteToThaw, (vm.addr(0x4e3))));
        }
        act(PRINCIPAL, abi.encodeCall(Mandate.issue, (vm.addr(AGENT_KEY), terms, rules, budgets)));
        isStopped(State.Revoked);

        bytes memory dollars = abi.encodeCall(IERC20.transfer, (PRINCIPAL, dollar.balanceOf(address(account))));
        bytes memory deposit =
            abi.encodeWithSignature("withdrawTo(address,uint256)", PRINCIPAL, ENTRY_POINT.balanceOf(address(account)));
        act(PRINCIPAL, abi.encodeCall(MandateAccount.recover, (address(dollar), 0, dollars)));
        act(PRINCIPAL, abi.encodeCall(MandateAccount.recover, (address(ENTRY_POINT), 0, deposit)));
        act(PRINCIPAL, abi.encodeCall(MandateAccount.recover, (PRINCIPAL, address(account).balance, "")));
        vm.assertEq(dollar.balanceOf(PRINCIPAL), 1_000_000 * USD - 1);
        vm.assertEq(PRINCIPAL.balance + BUNDLER.balance, 1000 ether);
    }

    function test_only_the_notary_anchors_and_never_backwards() public {
        act(NOTARY, abi.encodeCall(Mandate.anchor, (5, "five")));
        act(NOTARY, abi.encodeCall(Mandate.anchor, (5, "another five")));
        act(PRINCIPAL, abi.encodeCall(Mandate.anchor, (6, "six")));
        vm.assertEq(account.receiptsRoot(), bytes32("five"));
    }

    function test_a_stolen_notary_key_blocks_anchors_only_until_it_is_replaced() public {
        act(NOTARY, abi.encodeCall(Mandate.anchor, (type(uint64).max, "false")));
        terms.notary = address(0x1004);
        issue();
        act(terms.notary, abi.encodeCall(Mandate.anchor, (5, "five")));
        act(NOTARY, abi.encodeCall(Mandate.anchor, (6, "false")));
        vm.assertEq(account.receiptsRoot(), bytes32("five"));
        (, bytes32 kept) = account.anchorOf(NOTARY);
        vm.assertEq(kept, bytes32("false"));
    }

    function test_a_halt_by_the_breaker_leaves_the_session_key_usable() public {
        act(THIEF, abi.encodeCall(Mandate.halt, (0)));
        pays(1);
        act(BREAKER, abi.encodeCall(Mandate.halt, (0)));
        isStopped(State.Frozen);
        account.thaw(vm.addr(AGENT_KEY), pair("thaw", bytes32(uint256(uint160(vm.addr(AGENT_KEY)))), 1));
        pays(1);
    }

    function pair(string memory action, bytes32 subject, uint256 epoch) private view returns (Ballot[] memory two) {
        two = new Ballot[](2);
        two[0] = ballot(0x2001, address(account), action, subject, epoch, clock() + 1 hours);
        two[1] = ballot(0x2002, address(account), action, subject, epoch, clock() + 1 hours);
    }

    function test_anyone_submits_the_signatures_of_a_quorum_and_only_once() public {
        address agent = vm.addr(AGENT_KEY);
        bytes memory freeze = abi.encodeCall(Mandate.freeze, (pair("freeze", 0, 0)));
        bytes memory thaw = abi.encodeCall(Mandate.thaw, (agent, pair("thaw", bytes32(uint256(uint160(agent))), 1)));
        bytes memory stale = abi.encodeWithSelector(Guardians.BadBallot.selector, guardians[0]);
        act(THIEF, freeze);
        isStopped(State.Frozen);
        act(THIEF, thaw);
        vm.assertEq(act(THIEF, freeze), stale);
        pays(1);
        account.freeze(pair("freeze", 0, 2));
        vm.assertEq(act(THIEF, thaw), stale);
        account.revoke(pair("revoke", 0, 3));
        isStopped(State.Revoked);
    }

    function test_a_ballot_counts_once_for_its_own_guardian_motion_account_and_time() public {
        Ballot[] memory two = pair("freeze", 0, 0);
        Ballot memory second = two[1];
        Ballot[6] memory wrong = [
            two[0],
            Ballot(guardians[1], second.until, ""),
            Ballot(guardians[1], second.until + 1, second.signature),
            ballot(0xbad, address(account), "freeze", 0, 0, clock()),
            ballot(0x2002, address(account.bond()), "freeze", 0, 0, clock()),
            ballot(0x2002, address(account), "freeze", 0, 0, clock() - 1)
        ];
        act(THIEF, abi.encodeCall(Mandate.revoke, (two)));
        for (uint256 i = 0; i < wrong.length; i++) {
            two[1] = wrong[i];
            act(THIEF, abi.encodeCall(Mandate.freeze, (two)));
            pays(1);
        }
        // The first guardian's ballot is on chain by now, and adds up with a vote that is sent directly.
        vote(2, abi.encodeCall(Mandate.voteToFreeze, ()));
        isStopped(State.Frozen);
    }

    function test_a_signed_renewal_runs_from_its_signing_and_only_for_its_issue() public {
        terms.heartbeat = 10 minutes;
        issue();
        pass(11 minutes);
        Ballot memory renewal = ballot(0x2003, address(account), "renew", ID, 0, clock() + 10 minutes);
        act(THIEF, abi.encodeCall(Mandate.renewWith, (ballot(0x2003, address(account), "renew", 0, 0, clock()))));
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
        pass(9 minutes);
        account.renewWith(renewal);
        account.renewWith(ballot(0x2001, address(account), "renew", ID, 0, clock()));
        pass(1 minutes);
        pays(1);
        pass(1);
        act(THIEF, abi.encodeCall(Mandate.renewWith, (renewal)));
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
        account.renewWith(ballot(0x2001, address(account), "renew", ID, 0, clock() + 30 days));
        pass(10 minutes + 1);
        refuses(transfer(ALICE, 1), OUT_OF_TIME);
    }

    function test_verify_mandate_knows_only_the_issue_in_force() public view {
        (bool valid, State state,,) = account.verifyMandate(ID);
        (bool other,,,) = account.verifyMandate("another");
        require(valid && !other && state == State.Live);
    }
}
