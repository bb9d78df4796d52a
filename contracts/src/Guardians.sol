// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {SignatureChecker} from "@openzeppelin/contracts/utils/cryptography/SignatureChecker.sol";

/// @notice A guardian's EIP-712 signature on a `Vote`, which anyone may submit.
struct Ballot {
    address guardian;
    // The last second in which it counts.
    uint32 until;
    bytes signature;
}

/// @notice A principal, and guardians who decide by quorum. Neither ever changes: a principal who could replace the
/// guardians could undo a freeze or dodge a claim.
abstract contract Guardians {
    /// @notice How long a vote counts that its guardian sent as a transaction.
    uint256 public constant VOTE_LIFE = 7 days;

    bytes32 internal constant DOMAIN_NAME = keccak256("Proof of Mandate");
    bytes32 private constant DOMAIN = keccak256("EIP712Domain(string name,uint256 chainId,address verifyingContract)");
    bytes32 private constant VOTE = keccak256("Vote(string action,bytes32 subject,uint256 number,uint32 until)");

    address public immutable principal;
    uint256 public immutable quorum;
    address[] private _guardians;
    mapping(bytes32 motion => mapping(address guardian => uint256 until)) private _votes;

    event Voted(bytes32 indexed motion, address indexed guardian, uint256 votes);

    error NotPrincipal(address sender);
    error NotGuardian(address sender);
    error BadGuardians();
    error BadBallot(address guardian);
    error BallotExpired(address guardian);

    modifier onlyPrincipal() {
        if (msg.sender != principal) revert NotPrincipal(msg.sender);
        _;
    }

    constructor(address principal_, address[] memory members, uint256 quorum_) {
        if (principal_ == address(0) || quorum_ == 0 || quorum_ > members.length) revert BadGuardians();
        for (uint256 i = 0; i < members.length; i++) {
            if (members[i] == address(0) || _isGuardian(members[i])) revert BadGuardians();
            _guardians.push(members[i]);
        }
        principal = principal_;
        quorum = quorum_;
    }

    function guardians() external view returns (address[] memory) {
        return _guardians;
    }

    /// @dev The caller must make a motion that carried impossible to vote on again.
    /// @param ballots They add to the votes already here. With none, the sender votes.
    function _vote(bytes32 action, bytes32 subject, uint256 number, Ballot[] memory ballots)
        internal
        returns (bool carried)
    {
        bool signed = ballots.length != 0;
        if (!signed) {
            if (!_isGuardian(msg.sender)) revert NotGuardian(msg.sender);
            ballots = new Ballot[](1);
            ballots[0] = Ballot(msg.sender, uint32(block.timestamp + VOTE_LIFE), "");
        }
        bytes32 motion = keccak256(abi.encode(action, subject, number));
        mapping(address => uint256) storage cast = _votes[motion];
        for (uint256 i = 0; i < ballots.length; i++) {
            if (signed) _checkBallot(action, subject, number, ballots[i]);
            if (ballots[i].until > cast[ballots[i].guardian]) cast[ballots[i].guardian] = ballots[i].until;
        }
        uint256 votes = 0;
        uint256 count = _guardians.length;
        for (uint256 i = 0; i < count; i++) {
            if (block.timestamp <= cast[_guardians[i]]) votes++;
        }
        for (uint256 i = 0; i < ballots.length; i++) {
            emit Voted(motion, ballots[i].guardian, votes);
        }
        return votes >= quorum;
    }

    function _checkBallot(bytes32 action, bytes32 subject, uint256 number, Ballot memory ballot) internal view {
        address guardian = ballot.guardian;
        if (!_isGuardian(guardian)) revert NotGuardian(guardian);
        if (block.timestamp > ballot.until) revert BallotExpired(guardian);
        bytes32 digest = MessageHashUtils.toTypedDataHash(
            keccak256(abi.encode(DOMAIN, DOMAIN_NAME, block.chainid, address(this))),
            keccak256(abi.encode(VOTE, action, subject, number, ballot.until))
        );
        if (!SignatureChecker.isValidSignatureNow(guardian, digest, ballot.signature)) revert BadBallot(guardian);
    }

    function _isGuardian(address who) internal view returns (bool) {
        uint256 count = _guardians.length;
        for (uint256 i = 0; i < count; i++) {
            if (_guardians[i] == who) return true;
        }
        return false;
    }
}
