// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {PackedUserOperation} from "@openzeppelin/contracts/interfaces/IERC4337.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Payouts} from "../local/Payouts.sol";
import {Authorization} from "../src/SessionAccount.sol";
import {Base} from "./Base.sol";
import {Campaign} from "./Campaign.sol";
import {Safe} from "./Outside.sol";

/// @dev Whoever has the session key. It keeps a ledger of what really left the account, from balances alone.
contract Thief is Base {
    struct Outflow {
        uint256 time;
        uint256 dollars;
        uint256 coins;
        uint256 fees;
    }

    Outflow[] private ledger;
    Authorization[] private hoard;
    uint32 private leaseEnd;
    bytes32 private safeAtFirst;

    modifier watched() {
        (uint256 dollars, uint256 coins, uint256 fees) = (dollarsHeld(), ALICE.balance, BUNDLER.balance);
        _;
        Outflow memory out = Outflow(clock(), dollars - dollarsHeld(), ALICE.balance - coins, BUNDLER.balance - fees);
        if (out.dollars + out.coins + out.fees == 0) return;
        require(clock() <= leaseEnd, "money moved after the lease");
        ledger.push(out);
    }

    function start(bool onSafe) external {
        if (onSafe) useSafe();
        setUp();
        // Tight enough that a short run meets every limit.
        budgets[0].budget.limit = 120 * USD;
        (terms.heartbeat, terms.feesPerDay) = (2 days, 0.04 ether);
        issue();
        leaseEnd = clock() + 2 days;
        safeAtFirst = safeSettings();
    }

    function wait(uint32 time, uint8 style) external {
        pass(style % 4 == 0 ? 1 days - 6 minutes + (time % 12 minutes) : time % (style % 4 == 1 ? 6 minutes : 5 hours));
        if (style % 3 == 0) return;
        vm.prank(guardians[0]);
        account.renew();
        leaseEnd = clock() + 2 days;
    }

    function pay(uint256 amount, uint16 skew, uint8 who) external watched {
        send(transferAt(payee(who), amount % (60 * USD), clock() + 100 - (skew % 500)));
    }

    function payThroughContract(uint256 amount, uint8 who) external watched {
        send(call(address(payouts), 0, abi.encodeCall(Payouts.pay, (payee(who), amount % (60 * USD)))));
    }

    function payCoin(uint256 amount, uint8 who) external watched {
        send(call(payee(who), amount % 1.2 ether, ""));
    }

    function reserve(uint256 amount, uint16 life, uint8 who) external watched {
        uint256 until = clock() + (life % 2 == 0 ? life % 16 minutes : uint256(life) * 100);
        hoard.push(Authorization(address(dollar), payee(who), amount % (60 * USD), 0, until, bytes32(hoard.length)));
        send(reservation(hoard[hoard.length - 1]));
    }

    function settleHoard() external {
        for (uint256 i = 0; i < hoard.length; i++) {
            settleOne(hoard[i]);
        }
    }

    function burnFees(uint256 gas) external watched {
        PackedUserOperation memory op = unsigned(transfer(ALICE, 0));
        op.preVerificationGas = gas % 12_000_000;
        submit(signed(op, AGENT_KEY));
    }

    function mutate(uint256 index, bytes1 value) external watched {
        bytes memory callData = transfer(ALICE, 10 * USD);
        callData[index % callData.length] = value;
        send(callData);
    }

    function approveAndTake(uint256 amount) external watched {
        send(call(address(dollar), 0, abi.encodeCall(IERC20.approve, (THIEF, amount))));
        vm.prank(THIEF);
        try dollar.transferFrom(treasury, THIEF, 1) {} catch {}
    }

    function takeOver(uint8 style) external watched {
        bytes[4] memory attempts = [
            abi.encodeCall(Safe.addOwnerWithThreshold, (THIEF, 1)),
            abi.encodeCall(Safe.enableModule, (THIEF)),
            abi.encodeWithSignature("setFallbackHandler(address)", THIEF),
            abi.encodeWithSignature("execTransactionFromModule(address,uint256,bytes,uint8)", THIEF, 1, "", 0)
        ];
        send(call(treasury, 0, attempts[style % 4]));
        send(attempts[style % 4]);
    }

    /// @dev A window that ends at the latest outflow. Each earlier one was checked when it was the latest.
    function check() external view {
        vm.assertEq(dollarsHeld() + dollar.balanceOf(ALICE), 1_000_000 * USD);
        vm.assertEq(coinsHeld() + ENTRY_POINT.balanceOf(address(account)) + ALICE.balance + BUNDLER.balance, 1000 ether);
        vm.assertEq(safeSettings(), safeAtFirst);
        Outflow memory sum;
        for (uint256 i = 0; i < ledger.length; i++) {
            Outflow memory out = ledger[i];
            require(out.dollars <= 50 * USD && out.coins <= 1 ether && out.fees <= 0.01 ether, "over a cap");
            if (out.time + 1 days <= ledger[ledger.length - 1].time) continue;
            sum = Outflow(0, sum.dollars + out.dollars, sum.coins + out.coins, sum.fees + out.fees);
        }
        require(sum.dollars <= 120 * USD && sum.coins <= 2 ether && sum.fees <= 0.04 ether, "over a day's limit");
    }

    function paid() external view returns (uint256) {
        return dollar.balanceOf(ALICE);
    }

    function safeSettings() private view returns (bytes32) {
        if (safeCode.length == 0) return 0;
        Safe safe = Safe(treasury);
        (address[] memory modules,) = safe.getModulesPaginated(address(1), 10);
        bytes32[3] memory slots = [
            vm.load(treasury, 0),
            vm.load(treasury, keccak256("fallback_manager.handler.address")),
            vm.load(treasury, keccak256("guard_manager.guard.address"))
        ];
        return keccak256(abi.encode(safe.getOwners(), safe.getThreshold(), safe.nonce(), modules, slots));
    }

    function settleOne(Authorization memory a) private watched {
        settle(a);
    }

    function payee(uint8 who) private pure returns (address) {
        return who % 5 == 4 ? THIEF : ALICE;
    }
}

contract HostileKeyTest is Campaign {
    Thief private thief;

    function onSafe() internal pure virtual returns (bool) {
        return false;
    }

    function setUp() public {
        thief = Thief(enlist("HostileKey.t.sol:Thief"));
        thief.start(onSafe());
        moves = [
            Thief.wait.selector,
            Thief.wait.selector,
            Thief.pay.selector,
            Thief.pay.selector,
            Thief.payThroughContract.selector,
            Thief.payCoin.selector,
            Thief.reserve.selector,
            Thief.settleHoard.selector,
            Thief.burnFees.selector,
            Thief.mutate.selector,
            Thief.approveAndTake.selector,
            Thief.takeOver.selector
        ];
    }

    function invariant_a_hostile_key_never_moves_more_than_the_mandate_allows() public view {
        thief.check();
    }

    /// @dev An account that refused everything would keep the invariant too.
    function afterInvariant() public view {
        require(thief.paid() > 0, "the run paid nothing");
    }
}

contract HostileKeyOnSafeTest is HostileKeyTest {
    function onSafe() internal pure override returns (bool) {
        return true;
    }
}
