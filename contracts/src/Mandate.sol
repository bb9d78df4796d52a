// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {Bond} from "./Bond.sol";
import {Ballot, Guardians} from "./Guardians.sol";
import {AssetBudget, Rule, Scope} from "./Scope.sol";
import {State, Terms} from "./Terms.sol";

/// @notice The mandate's life: issued by the principal, renewed and stopped by guardians, anchored by the notary.
abstract contract Mandate is Guardians, Scope {
    /// @dev All that validation needs of the mandate's life, in one slot.
    struct Session {
        address agent;
        uint32 liveUntil;
        // The time by which the fees put up so far will have been earned back.
        uint32 feeClock;
        uint24 revision;
        // Never Suspended, Expired or Detached: those follow from the time and the Safe.
        State state;
    }

    struct Anchor {
        uint64 count;
        bytes32 root;
    }

    Bond public immutable bond;
    address private immutable _arbiter;

    Session internal _session;
    Terms internal _terms;
    uint32 private _leaseEnd;
    /// @notice Counts freezes, thaws and revocations. A vote or a reservation is good for one epoch only.
    uint32 public epoch;
    /// @notice Session keys that tripped the breaker. They never sign again.
    mapping(address key => bool) public retired;

    /// @notice The hash of the rules and budgets in force, which `Issued` spells out.
    bytes32 public scopeHash;
    /// @notice Each notary's latest RFC 6962 root, which covers refusals as well as payments. A new notary starts
    /// afresh, so a stolen key blocks nothing once it is replaced, and replacing a key erases nothing.
    mapping(address notary => Anchor) public anchorOf;

    event Issued(bytes32 indexed id, address indexed agent, Rule[] rules, AssetBudget[] budgets);
    event Renewed(address indexed guardian, uint32 leaseEnd);
    event Frozen(address indexed by, bytes32 evidence);
    event Thawed(address indexed agent);
    event Revoked();
    event Anchored(uint64 count, bytes32 root);

    error WrongState(State state);
    error BadTerms();
    error UnfitAgent(address agent);
    error NotBreaker(address sender);
    error NotNotary(address sender);
    error StaleAnchor(uint64 count, uint64 anchored);

    /// @param arbiter Who rules on claims against the bond. Zero for the guardians' quorum.
    // slither-disable-next-line missing-zero-check
    constructor(address principal_, address[] memory members, uint256 quorum_, address arbiter)
        Guardians(principal_, members, quorum_)
    {
        if (arbiter != address(0)) {
            (members, quorum_) = (new address[](1), 1);
            members[0] = arbiter;
        }
        _arbiter = arbiter;
        bond = new Bond(principal_, members, quorum_);
    }

    /// @notice Sets or replaces the terms. Spending and any freeze carry over, and only the first issue grants a lease.
    function issue(address agent_, Terms calldata terms_, Rule[] calldata rules, AssetBudget[] calldata budgets)
        external
    {
        if (msg.sender != _issuer()) revert NotPrincipal(msg.sender);
        if (_session.state == State.Revoked) revert WrongState(State.Revoked);
        // The EntryPoint reads a validity that ends at zero as one that never ends.
        if (terms_.expiry == 0 || terms_.feesPerDay == 0) revert BadTerms();
        _terms = terms_;
        _setAgent(agent_);
        if (_session.state == State.Unissued) {
            _session.state = State.Live;
            _setLease(_fullLease());
        } else {
            _setLease(terms_.heartbeat == 0 ? _fullLease() : uint32(Math.min(_leaseEnd, _fullLease())));
        }
        _setScope(++_session.revision, rules, budgets);
        scopeHash = keccak256(abi.encode(rules, budgets));
        emit Issued(terms_.id, agent_, rules, budgets);
        if (terms_.bondAsset == address(0)) return;
        bond.cover(terms_.id, terms_.notary == address(0) ? agent_ : terms_.notary, terms_.bondAsset);
    }

    /// @notice Any one guardian keeps the agent running. To stop it, they need only all do nothing.
    function renew() external {
        if (!_isGuardian(msg.sender)) revert NotGuardian(msg.sender);
        _renew(msg.sender, type(uint32).max);
    }

    /// @notice A signed renewal of the issue in force. The lease ends when the ballot does, so holding it back or
    /// sending it again gains no time.
    function renewWith(Ballot calldata ballot) external {
        _checkBallot(keccak256("renew"), _terms.id, 0, ballot);
        _renew(ballot.guardian, ballot.until);
    }

    function freeze(Ballot[] memory ballots) public {
        _require(State.Live);
        if (_vote(keccak256("freeze"), 0, epoch, ballots)) _freeze(0);
    }

    /// @param agent_ The session key after the thaw. After a trip it must be a new one.
    function thaw(address agent_, Ballot[] memory ballots) public {
        _require(State.Frozen);
        _checkAgent(agent_);
        if (!_vote(keccak256("thaw"), bytes32(uint256(uint160(agent_))), epoch, ballots)) return;
        _session.agent = agent_;
        _enter(State.Live);
        emit Thawed(agent_);
    }

    function revoke(Ballot[] memory ballots) public {
        // This compares a state, which shares its slot with a time.
        // slither-disable-next-line incorrect-equality
        if (_session.state == State.Revoked) revert WrongState(State.Revoked);
        if (!_vote(keccak256("revoke"), 0, epoch, ballots)) return;
        _enter(State.Revoked);
        emit Revoked();
    }

    function voteToFreeze() external {
        freeze(new Ballot[](0));
    }

    function voteToThaw(address agent_) external {
        thaw(agent_, new Ballot[](0));
    }

    function voteToRevoke() external {
        revoke(new Ballot[](0));
    }

    /// @notice The breaker freezes for guardians who cannot sign here, such as those with a passkey.
    function halt(bytes32 evidence) public {
        if (msg.sender != _terms.breaker) revert NotBreaker(msg.sender);
        _require(State.Live);
        _freeze(evidence);
    }

    /// @notice The breaker freezes, and the session key is taken to be stolen.
    function trip(bytes32 evidence) external {
        halt(evidence);
        retired[_session.agent] = true;
    }

    function anchor(uint64 count, bytes32 root) external {
        if (msg.sender != _terms.notary) revert NotNotary(msg.sender);
        if (count <= receiptsCount()) revert StaleAnchor(count, receiptsCount());
        anchorOf[msg.sender] = Anchor(count, root);
        emit Anchored(count, root);
    }

    function receiptsCount() public view returns (uint64) {
        return anchorOf[_terms.notary].count;
    }

    function receiptsRoot() external view returns (bytes32) {
        return anchorOf[_terms.notary].root;
    }

    function agent() external view returns (address) {
        return _session.agent;
    }

    function terms() external view returns (Terms memory) {
        return _terms;
    }

    function state() public view virtual returns (State) {
        if (_session.state != State.Live) return _session.state;
        if (block.timestamp > _terms.expiry) return State.Expired;
        return block.timestamp > _session.liveUntil ? State.Suspended : State.Live;
    }

    /// @dev Who sets the terms, which is as much power as taking all the money.
    function _issuer() internal view virtual returns (address);

    /// @dev A session key with a second role could use that role to get around its limits.
    function _hasRole(address key) internal view virtual returns (bool) {
        return key == principal || key == _arbiter || key == _terms.notary || key == _terms.breaker || _isGuardian(key);
    }

    function _require(State expected) internal view {
        if (_session.state != expected) revert WrongState(_session.state);
    }

    function _renew(address guardian, uint32 until) private {
        _require(State.Live);
        _setLease(uint32(Math.max(_leaseEnd, Math.min(until, _fullLease()))));
        emit Renewed(guardian, _leaseEnd);
    }

    function _freeze(bytes32 evidence) private {
        _enter(State.Frozen);
        emit Frozen(msg.sender, evidence);
    }

    function _enter(State next) private {
        _session.state = next;
        epoch++;
    }

    function _setAgent(address agent_) private {
        _checkAgent(agent_);
        _session.agent = agent_;
    }

    function _checkAgent(address key) private view {
        if (key == address(0) || _hasRole(key) || retired[key]) revert UnfitAgent(key);
    }

    function _fullLease() private view returns (uint32) {
        if (_terms.heartbeat == 0) return type(uint32).max;
        return uint32(Math.min(block.timestamp + _terms.heartbeat, type(uint32).max));
    }

    function _setLease(uint32 end) private {
        _leaseEnd = end;
        _session.liveUntil = uint32(Math.min(end, _terms.expiry));
    }
}
