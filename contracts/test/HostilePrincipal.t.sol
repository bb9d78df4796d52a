// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Bond, Voucher} from "../src/Bond.sol";
import {MandateAccount} from "../src/MandateAccount.sol";
import {Bonded} from "./Bonded.sol";
import {Campaign} from "./Campaign.sol";

/// @dev Honest sellers and an honest arbiter, against a principal who also commands the guardians, the agent and the
/// notary. It keeps its own record of each sale, and reads what was paid from balances alone.
contract Market is Bonded {
    struct Sale {
        uint32 time;
        // The bond that the seller saw.
        uint256 seen;
        uint32 claimed;
        uint96 amount;
        uint96 award;
        bool ruled;
    }

    Sale[] private sales;
    bytes32[] private shams;

    function sell() public {
        if (bonded() >= 100 * USD) sales.push(Sale(clock(), bonded(), 0, 0, 0, false));
    }

    function topUp(uint256 amount) external {
        post(amount % (200 * USD));
    }

    function claim(uint256 at, uint256 amount) public {
        at %= sales.length;
        Sale storage sale = sales[at];
        if (sale.claimed != 0 || clock() >= sale.time + 7 days) return;
        (sale.claimed, sale.amount) = (clock(), uint96(sale.seen - (amount % (sale.seen / 2))));
        Voucher memory voucher = Voucher(ID, bytes32(at), seller(at), sale.time);
        vm.assertEq(tryClaim(seller(at), voucher, NOTARY_KEY, sale.amount), bytes4(0));
    }

    /// @dev A rival with a true claim, who is out to be paid before the others have come forward.
    function rush(uint256 at) external {
        claim(at, 0);
        rule(at);
        collect(at);
    }

    function rule(uint256 at) public {
        ruleOn(at % sales.length);
    }

    /// @dev Some sellers, and the arbiter, act only at the last moment. The principal takes whatever it can.
    function wait(uint32 time) public {
        time %= 3 days;
        for (uint256 i = 0; i < sales.length; i++) {
            if (i % 3 == 0 && clock() + time >= sales[i].time + 7 days) claim(i, time);
            if (clock() + time >= sales[i].claimed + 14 days) ruleOn(i);
        }
        pass(time);
        attempt(PRINCIPAL, abi.encodeCall(Bond.withdraw, (address(dollar))));
    }

    /// @dev On a real seller's evidence, too.
    function sham(uint8 evidence, uint256 amount) external {
        Voucher memory voucher = Voucher(ID, bytes32(uint256(evidence % 64)), THIEF, clock());
        amount = bond.held(address(dollar)) >> (amount % 8);
        if (tryClaim(THIEF, voucher, NOTARY_KEY, amount) == 0) shams.push(bond.claimId(voucher.evidence, THIEF));
    }

    function dismissSham(uint256 at) external {
        if (shams.length != 0) tryRule(ARBITER, shams[at % shams.length], 0);
    }

    function grab(uint256 at) external {
        bytes memory slash =
            abi.encodeCall(Bond.slash, (bytes32(at), THIEF, address(dollar), bond.held(address(dollar))));
        for (uint256 i = 0; i < guardians.length; i++) {
            attempt(guardians[i], slash);
            if (shams.length != 0) tryRule(guardians[i], shams[at % shams.length], 1);
            tryRule(guardians[i], idOf(at % sales.length), 0);
        }
        attempt(vm.addr(AGENT_KEY), slash);
        vm.prank(PRINCIPAL);
        try MandateAccount(payable(account)).recover(address(bond), 0, slash) {} catch {}
    }

    function flee() public {
        if (bond.withdrawableAt(address(dollar)) == 0) {
            attempt(PRINCIPAL, abi.encodeCall(Bond.giveNotice, (address(dollar))));
        }
    }

    function reissue(uint8 key) external {
        terms.notary = address(0x5000 + uint160(key));
        issue();
    }

    function collect(uint256 at) public {
        attempt(THIEF, abi.encodeCall(Bond.collect, (idOf(at % sales.length))));
        if (shams.length != 0) attempt(THIEF, abi.encodeCall(Bond.collect, (shams[at % shams.length])));
    }

    function checkNobodyIsOverpaid() external view {
        for (uint256 i = 0; i < sales.length; i++) {
            vm.assertLe(dollar.balanceOf(seller(i)), sales[i].award + bond.depositFor(sales[i].amount));
        }
        for (uint256 i = 0; i < shams.length; i++) {
            vm.assertEq(bond.claimOf(shams[i]).share, uint256(0));
        }
    }

    /// @dev Four weeks on, with the principal running for the door all the while.
    function checkEverySellerIsPaid() external {
        for (uint256 day = 0; day < 28; day++) {
            flee();
            wait(1 days);
        }
        bond.settle(address(dollar), type(uint256).max);
        uint256 total;
        for (uint256 i = 0; i < sales.length; i++) {
            if (sales[i].award == 0) continue;
            attempt(THIEF, abi.encodeCall(Bond.collect, (idOf(i))));
            uint256 paid = dollar.balanceOf(seller(i)) - bond.depositFor(sales[i].amount);
            vm.assertLe(fairShare(sales[i]), paid + 1);
            total += paid;
        }
        require(total > 0, "the run paid nothing");
    }

    /// @dev The award's part of the bond that the seller saw, among the awards on claims opened since then. Claims
    /// opened after the seller's own time was up, but within a week of its claim, share in what that leaves.
    function fairShare(Sale memory sale) private view returns (uint256) {
        (uint256 inTime, uint256 late) = (0, 0);
        for (uint256 i = 0; i < sales.length; i++) {
            Sale memory rival = sales[i];
            if (rival.claimed < sale.time || rival.claimed >= sale.claimed + 7 days) continue;
            if (rival.claimed < sale.time + 7 days) inTime += rival.award;
            else late += rival.award;
        }
        if (inTime + late <= sale.seen) return sale.award;
        uint256 share = Math.min(sale.award, (sale.award * sale.seen) / inTime);
        return (share * sale.award) / (sale.award + late);
    }

    function ruleOn(uint256 at) private {
        Sale storage sale = sales[at];
        if (sale.claimed == 0 || sale.ruled) return;
        (sale.ruled, sale.award) = (true, at % 5 == 4 ? 0 : sale.amount >> (at % 2));
        vm.assertEq(tryRule(ARBITER, idOf(at), sale.award), bytes4(0));
    }

    function seller(uint256 at) private pure returns (address) {
        return address(uint160(0x5e110000 + at));
    }

    function idOf(uint256 at) private view returns (bytes32) {
        return bond.claimId(bytes32(at), seller(at));
    }
}

contract HostilePrincipalTest is Campaign {
    Market private market;

    function setUp() public {
        market = Market(enlist("HostilePrincipal.t.sol:Market"));
        market.setUp();
        market.sell();
        market.sell();
        moves = [
            Market.sell.selector,
            Market.sell.selector,
            Market.topUp.selector,
            Market.claim.selector,
            Market.rush.selector,
            Market.rule.selector,
            Market.wait.selector,
            Market.wait.selector,
            Market.sham.selector,
            Market.dismissSham.selector,
            Market.grab.selector,
            Market.flee.selector,
            Market.reissue.selector,
            Market.collect.selector
        ];
    }

    /// Many short runs, because in a long one the forfeits and top-ups make the bond large enough for everybody.
    /// forge-config: default.invariant.runs = 128
    /// forge-config: default.invariant.depth = 24
    function invariant_a_seller_who_saw_the_bond_is_paid_the_award_or_a_fair_share() public view {
        market.checkNobodyIsOverpaid();
    }

    function afterInvariant() public {
        market.checkEverySellerIsPaid();
    }
}
