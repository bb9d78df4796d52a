// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {balanceOf} from "./Assets.sol";

enum Stage {
    None,
    Open,
    // Ruled for the claimant, and waiting for rival claims.
    Awarded,
    Dismissed,
    // Nobody ruled in time.
    Lapsed,
    // Its share is fixed.
    Settled
}

struct Claim {
    address claimant;
    uint32 opened;
    Stage stage;
    address asset;
    uint96 amount;
    bytes32 evidence;
    uint96 deposit;
    uint96 award;
    // The award, or its part of a bond that was too small for all.
    uint96 share;
    // What the claimant can collect: the deposit that comes back, and the share.
    uint128 due;
}

/// @notice The bond's books: what each claim locks, and what it is paid.
/// @dev One bond is shown to many sellers, and each has `CLAIM_TIME` to come forward. So an award waits until that long
/// after its claim was opened, and then shares the bond with every award on a claim opened by then. Being first gains
/// nothing, and since only awards count, a sham claim takes nothing and delays by `RULING_TIME` at most.
abstract contract Claims {
    /// @notice How long after its permit a claim can be opened.
    uint256 public constant CLAIM_TIME = 7 days;
    /// @notice How long after its opening a claim can be ruled on. Then it lapses.
    uint256 public constant RULING_TIME = 14 days;

    struct Ledger {
        // In the order of opening.
        bytes32[] queue;
        // Claims before this place are done with.
        uint64 settled;
        // Claims before this place are decided, and the awards of those not yet settled add up to `competing`.
        uint64 counted;
        uint128 competing;
        // The amounts of open claims, and the awards that wait.
        uint128 locked;
        // Deposits and dues, which are here but no part of the bond.
        uint128 owed;
    }

    mapping(bytes32 id => Claim) internal _claims;
    mapping(address asset => Ledger) internal _ledgers;

    event Claimed(bytes32 indexed id, address indexed claimant, bytes32 evidence, address asset, uint256 amount);
    event Decided(bytes32 indexed id, Stage stage, uint256 award);
    event Settled(bytes32 indexed id, uint256 share);

    error AlreadyClaimed(bytes32 id);
    error EmptyClaim();
    error OverBond(uint256 asked, uint256 held);

    /// @notice The bond, with the part that claims have locked.
    function held(address asset) public view returns (uint256) {
        return Math.saturatingSub(balanceOf(asset, address(this)), _ledgers[asset].owed);
    }

    /// @notice What claims ask of the bond. It can be more than is held.
    function locked(address asset) public view returns (uint256) {
        return _ledgers[asset].locked;
    }

    function claimOf(bytes32 id) external view returns (Claim memory) {
        return _claims[id];
    }

    /// @notice At most `count` claims, oldest first. Nobody has to search logs for them.
    function claimsFrom(address asset, uint256 first, uint256 count) external view returns (Claim[] memory claims) {
        bytes32[] storage queue = _ledgers[asset].queue;
        claims = new Claim[](Math.min(count, Math.saturatingSub(queue.length, first)));
        for (uint256 i = 0; i < claims.length; i++) {
            claims[i] = _claims[queue[first + i]];
        }
    }

    /// @dev The claimant is part of it, so that nobody can use up another's evidence.
    function claimId(bytes32 evidence, address claimant) public pure returns (bytes32) {
        return keccak256(abi.encode(evidence, claimant));
    }

    /// @param steps Two for each claim. It bounds the gas, so no number of claims can jam the queue.
    function _settle(address asset, uint256 steps) internal returns (uint256 taken) {
        Ledger storage ledger = _ledgers[asset];
        uint256 pool = held(asset);
        for (; taken < steps && ledger.settled < ledger.queue.length; taken++) {
            bytes32 id = ledger.queue[ledger.settled];
            uint256 closes = _claims[id].opened + CLAIM_TIME;
            if (ledger.counted < ledger.queue.length && _claims[ledger.queue[ledger.counted]].opened < closes) {
                bytes32 rival = ledger.queue[ledger.counted];
                if (_claims[rival].stage == Stage.Open) {
                    if (!_isOverdue(_claims[rival])) break;
                    pool += _decide(rival, Stage.Lapsed, 0);
                }
                ledger.competing += _claims[rival].award;
                ledger.counted++;
            } else {
                if (block.timestamp < closes) break;
                if (_claims[id].stage == Stage.Awarded) pool -= _share(id, ledger, pool);
                ledger.settled++;
            }
        }
    }

    function _checkNew(bytes32 id, uint256 amount, uint256 bond) internal view {
        if (_claims[id].stage != Stage.None) revert AlreadyClaimed(id);
        if (amount == 0) revert EmptyClaim();
        if (amount > bond) revert OverBond(amount, bond);
    }

    function _open(bytes32 evidence, address claimant, address asset, uint256 amount, uint256 deposit) internal {
        bytes32 id = claimId(evidence, claimant);
        Claim storage claim = _claims[id];
        (claim.claimant, claim.opened, claim.stage) = (claimant, uint32(block.timestamp), Stage.Open);
        (claim.asset, claim.evidence) = (asset, evidence);
        (claim.amount, claim.deposit) = (SafeCast.toUint96(amount), uint96(deposit));
        Ledger storage ledger = _ledgers[asset];
        ledger.queue.push(id);
        ledger.locked += claim.amount;
        ledger.owed += claim.deposit;
        emit Claimed(id, claimant, evidence, asset, amount);
    }

    /// @return forfeit What the deposit adds to the bond. A lapse costs half: it may be the arbiter who was idle.
    function _decide(bytes32 id, Stage stage, uint96 award) internal returns (uint96 forfeit) {
        Claim storage claim = _claims[id];
        if (stage != Stage.Awarded) forfeit = claim.deposit - (stage == Stage.Lapsed ? claim.deposit / 2 : 0);
        (claim.stage, claim.award, claim.due) = (stage, award, claim.deposit - forfeit);
        Ledger storage ledger = _ledgers[claim.asset];
        ledger.locked -= claim.amount - award;
        ledger.owed -= forfeit;
        emit Decided(id, stage, award);
    }

    function _isOverdue(Claim storage claim) internal view returns (bool) {
        return block.timestamp >= claim.opened + RULING_TIME;
    }

    function _share(bytes32 id, Ledger storage ledger, uint256 pool) private returns (uint96 share) {
        Claim storage claim = _claims[id];
        share = pool >= ledger.competing ? claim.award : uint96((claim.award * pool) / ledger.competing);
        (claim.stage, claim.share) = (Stage.Settled, share);
        claim.due += share;
        ledger.competing -= claim.award;
        ledger.locked -= claim.award;
        ledger.owed += share;
        emit Settled(id, share);
    }
}
