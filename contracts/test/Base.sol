// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IEntryPoint, PackedUserOperation} from "@openzeppelin/contracts/interfaces/IERC4337.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Payouts} from "../local/Payouts.sol";
import {TestDollar} from "../local/TestDollar.sol";
import {NATIVE} from "../src/Assets.sol";
import {Ballot} from "../src/Guardians.sol";
import {AssetBudget, Budget, NO_ARGUMENT, Rule, Shape} from "../src/Scope.sol";
import {Authorization, SessionAccount} from "../src/SessionAccount.sol";
import {Terms} from "../src/Terms.sol";
import {Safe, Vm} from "./Outside.sol";

interface IEntryPointExtra {
    function getUserOpHash(PackedUserOperation calldata op) external view returns (bytes32);
}

/// @dev An account on the real EntryPoint: $50 a payment and $500 a day, 1 and 2 of the coin, to alice alone.
abstract contract Base {
    Vm internal constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));
    IEntryPoint internal constant ENTRY_POINT = IEntryPoint(0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108);
    uint256 internal constant AGENT_KEY = 0xa9e47;
    uint96 internal constant USD = 1e6;
    bytes32 internal constant ID = keccak256("mandate");
    address internal constant PRINCIPAL = address(0x1001);
    uint256 internal constant NOTARY_KEY = 0x1002;
    address internal constant BREAKER = address(0x1003);
    address internal constant ALICE = address(0xa11ce);
    address internal constant THIEF = address(0xbad);
    address internal constant BUNDLER = address(0xb0b);

    string internal constant SAFE_PACKAGE = "../node_modules/@safe-global/safe-smart-account/";

    address internal immutable NOTARY = vm.addr(NOTARY_KEY);
    address[] internal guardians = [vm.addr(0x2001), vm.addr(0x2002), vm.addr(0x2003)];
    address[] internal owners = [address(0x3001), address(0x3002)];
    address internal arbiter;
    /// @dev Set before `setUp`, it makes the account a module of a Safe with this code.
    bytes internal safeCode;
    SessionAccount internal account;
    address internal treasury;
    address internal issuer;
    TestDollar internal dollar;
    Payouts internal payouts;
    Terms internal terms;
    Rule[] internal rules;
    AssetBudget[] internal budgets;

    function setUp() public virtual {
        vm.warp(1_800_000_000);
        string memory artifact = vm.readFile("../node_modules/@account-abstraction/contracts/artifacts/EntryPoint.json");
        bytes32 salt = 0x0a59dbff790c23c976a548690c27297883cc66b4c67024f9117b0238995e35e9;
        (bool deployed,) = 0x4e59b44847b379578588920cA78FbF26c0B4956C
        .call(bytes.concat(salt, vm.parseJsonBytes(artifact, ".bytecode")));
        require(deployed && address(ENTRY_POINT).code.length > 0);

        dollar = new TestDollar();
        payouts = new Payouts(dollar);
        terms = Terms(
            ID, 0, NOTARY, BREAKER, clock() + 365 days, 0, 0.01 ether, 1 ether, address(dollar), 1000 * USD, "US"
        );
        address[] memory payees = new address[](1);
        payees[0] = ALICE;
        rules.push(Rule(address(dollar), IERC20.transfer.selector, Shape(address(dollar), 2, 0, 1, false), payees));
        rules.push(Rule(address(payouts), Payouts.pay.selector, Shape(address(dollar), 2, 0, 1, false), payees));
        rules.push(Rule(address(0), 0, Shape(NATIVE, 0, NO_ARGUMENT, NO_ARGUMENT, false), payees));
        budgets.push(AssetBudget(address(dollar), Budget(50 * USD, 500 * USD, 1 days)));
        budgets.push(AssetBudget(NATIVE, Budget(1 ether, 2 ether, 1 days)));
        openAccount();
    }

    function useSafe() internal {
        safeCode = safeArtifact("Safe.sol/Safe.json");
    }

    function safeArtifact(string memory path) internal view returns (bytes memory) {
        return
            vm.parseJsonBytes(vm.readFile(string.concat(SAFE_PACKAGE, "build/artifacts/contracts/", path)), ".bytecode");
    }

    function create(bytes memory code, bytes memory args) internal returns (address payable made) {
        code = bytes.concat(code, args);
        assembly {
            made := create(0, add(code, 32), mload(code))
        }
        require(made != address(0));
    }

    function openAccount() internal {
        if (safeCode.length == 0) {
            bytes memory code = vm.getCode("MandateAccount.sol:MandateAccount");
            account = SessionAccount(create(code, abi.encode(PRINCIPAL, guardians, 2, arbiter)));
            (treasury, issuer) = (address(account), PRINCIPAL);
        } else {
            treasury = create(safeArtifact("proxies/SafeProxy.sol/SafeProxy.json"), abi.encode(create(safeCode, "")));
            Safe(treasury).setup(owners, 2, address(0), "", address(0), address(0), 0, address(0));
            bytes memory code = vm.getCode("MandateModule.sol:MandateModule");
            account = SessionAccount(create(code, abi.encode(PRINCIPAL, guardians, 2, arbiter, treasury)));
            issuer = treasury;
            vm.prank(treasury);
            Safe(treasury).enableModule(address(account));
        }
        dollar.mint(treasury, 1_000_000 * USD);
        vm.deal(treasury, 990 ether);
        vm.deal(address(account), address(account).balance + 10 ether);
        issue();
    }

    function issue() internal {
        address agent = vm.addr(AGENT_KEY);
        vm.prank(issuer);
        account.issue(agent, terms, rules, budgets);
    }

    /// @dev With the module's own, which is there for gas or for a purchase.
    function dollarsHeld() internal view returns (uint256) {
        return dollar.balanceOf(treasury) + (treasury == address(account) ? 0 : dollar.balanceOf(address(account)));
    }

    function coinsHeld() internal view returns (uint256) {
        return treasury.balance + (treasury == address(account) ? 0 : address(account).balance);
    }

    function ballot(uint256 key, address at, string memory action, bytes32 subject, uint256 number, uint32 until)
        internal
        view
        returns (Ballot memory)
    {
        bytes32 domain = keccak256("EIP712Domain(string name,uint256 chainId,address verifyingContract)");
        domain = keccak256(abi.encode(domain, keccak256("Proof of Mandate"), block.chainid, at));
        bytes32 body = keccak256("Vote(string action,bytes32 subject,uint256 number,uint32 until)");
        body = keccak256(abi.encode(body, keccak256(bytes(action)), subject, number, until));
        return Ballot(vm.addr(key), until, signature(key, keccak256(abi.encodePacked("\x19\x01", domain, body))));
    }

    function clock() internal view returns (uint32) {
        return uint32(vm.getBlockTimestamp());
    }

    function pass(uint256 time) internal {
        vm.warp(clock() + time);
    }

    function call(address target, uint256 value, bytes memory data) internal view returns (bytes memory) {
        return abi.encodeCall(SessionAccount.execute, (target, value, data, clock(), 0));
    }

    function transfer(address to, uint256 amount) internal view returns (bytes memory) {
        return transferAt(to, amount, clock());
    }

    function transferAt(address to, uint256 amount, uint32 time) internal view returns (bytes memory) {
        return abi.encodeCall(
            SessionAccount.execute, (address(dollar), 0, abi.encodeCall(IERC20.transfer, (to, amount)), time, 0)
        );
    }

    function reservation(Authorization memory a) internal view returns (bytes memory) {
        return abi.encodeCall(SessionAccount.reserve, (a, clock(), 0));
    }

    function digestOf(Authorization memory a) internal view returns (bytes32) {
        bytes32 kind = keccak256(
            "TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
        );
        bytes32 body = keccak256(abi.encode(kind, account, a.to, a.value, a.validAfter, a.validBefore, a.nonce));
        return keccak256(abi.encodePacked("\x19\x01", dollar.DOMAIN_SEPARATOR(), body));
    }

    function settle(Authorization memory a) internal returns (bool) {
        bytes memory proof = signature(AGENT_KEY, digestOf(a));
        try dollar.transferWithAuthorization(
            address(account), a.to, a.value, a.validAfter, a.validBefore, a.nonce, proof
        ) {
            return true;
        } catch {
            return false;
        }
    }

    function signature(uint256 key, bytes32 digest) internal pure returns (bytes memory) {
        (uint8 v, bytes32 r, bytes32 s) = vm.sign(key, digest);
        return abi.encodePacked(r, s, v);
    }

    function unsigned(bytes memory callData) internal view returns (PackedUserOperation memory op) {
        op.sender = address(account);
        op.nonce = ENTRY_POINT.getNonce(address(account), 0);
        op.callData = callData;
        op.accountGasLimits = bytes32((uint256(300_000) << 128) | 200_000);
        op.gasFees = bytes32((uint256(1 gwei) << 128) | 1 gwei);
    }

    function signed(PackedUserOperation memory op, uint256 key) internal view returns (PackedUserOperation memory) {
        op.signature = signature(key, IEntryPointExtra(address(ENTRY_POINT)).getUserOpHash(op));
        return op;
    }

    /// @return refusal Empty when the EntryPoint took the operation; else the account's error, or the EntryPoint's text.
    function submit(PackedUserOperation memory op) internal returns (bytes memory refusal) {
        PackedUserOperation[] memory ops = new PackedUserOperation[](1);
        ops[0] = op;
        vm.prank(BUNDLER, BUNDLER);
        try ENTRY_POINT.handleOps(ops, payable(BUNDLER)) {
            return "";
        } catch (bytes memory reason) {
            return this.explain(reason);
        }
    }

    function explain(bytes calldata reason) external pure returns (bytes memory) {
        if (bytes4(reason) == IEntryPoint.FailedOpWithRevert.selector) {
            (, string memory code, bytes memory inner) = abi.decode(reason[4:], (uint256, string, bytes));
            return inner.length == 0 ? bytes(code) : inner;
        }
        if (bytes4(reason) != IEntryPoint.FailedOp.selector) return reason;
        (, string memory text) = abi.decode(reason[4:], (uint256, string));
        return bytes(text);
    }

    function send(bytes memory callData) internal returns (bytes memory refusal) {
        return submit(signed(unsigned(callData), AGENT_KEY));
    }

    function pays(uint256 amount) internal {
        uint256 before = dollar.balanceOf(ALICE);
        vm.assertEq(send(transfer(ALICE, amount)), "");
        vm.assertEq(dollar.balanceOf(ALICE), before + amount);
    }

    function refuses(bytes memory callData, bytes memory reason) internal {
        (uint256 dollars, uint256 coins) = (dollarsHeld(), coinsHeld());
        vm.assertEq(send(callData), reason);
        vm.assertEq(dollarsHeld(), dollars);
        vm.assertEq(coinsHeld(), coins);
    }
}
