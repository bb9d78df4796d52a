// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

import {IERC20, SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {NATIVE, sendAsset} from "./Assets.sol";
import {Claim, Claims, Stage} from "./Claims.sol";
import {Ballot, Guardians} from "./Guardians.sol";

/// @notice The guard's word, in a form that a chain can check, that it gave this seller a permit.
struct Voucher {
    bytes32 mandate;
    // The digest of the permit.
    bytes32 evidence;
    address claimant;
    uint32 issued;
}

/// @notice What the principal stakes on the agent's conduct. Its guardians are the arbiters of claims. Unaudited.
/// @dev The principal can make the account say anything, so the account can only add to who may claim.
contract Bond is Guardians, Claims, ReentrancyGuardTransient {
    /// @notice The time for a seller to come forward after the notice, and for the claims that share with theirs.
    uint256 public constant WITHDRAWAL_DELAY = 2 * CLAIM_TIME;

    /// @dev It names no contract, so that a seller can check a voucher without knowing our code. The mandate's id does.
    bytes32 private constant VOUCHER_DOMAIN = keccak256("EIP712Domain(string name,uint256 chainId)");
    bytes32 private constant VOUCHER =
        keccak256("Voucher(bytes32 mandate,bytes32 evidence,address claimant,uint32 issued)");
    /// @dev How far `collect` and `withdraw` settle the queue by themselves.
    uint256 private constant STEPS = 64;

    address public immutable account = msg.sender;

    /// @notice When the principal may take an asset back. Zero while no notice is given.
    mapping(address asset => uint256 time) public withdrawableAt;
    /// @notice Whose vouchers open claims. Nothing is ever taken off it, so a reissue strands no seller.
    mapping(bytes32 mandate => mapping(address signer => mapping(address asset => bool))) public covers;

    event Covered(bytes32 indexed mandate, address signer, address asset);
    event Posted(address indexed asset, uint256 amount);
    event Collected(bytes32 indexed id, address indexed claimant, uint256 amount);
    event NoticeGiven(address indexed asset, uint256 withdrawableAt);
    event Withdrawn(address indexed asset, uint256 amount);

    error NotAccount(address sender);
    error WrongValue(uint256 value);
    error BadVoucher();
    error NotClaimant(address claimant);
    error TooLateToClaim(uint256 deadline);
    error NoReceiptCited();
    error NotOpen(bytes32 id);
    error OverClaim(uint256 award, uint256 amount);
    error NothingDue(bytes32 id);
    error BondLocked(uint256 withdrawableAt);
    error LockedByClaims(uint256 locked);

    constructor(address principal_, address[] memory arbiters, uint256 quorum_)
        Guardians(principal_, arbiters, quorum_)
    {}

    function cover(bytes32 mandate, address signer, address asset) external {
        if (msg.sender != account) revert NotAccount(msg.sender);
        covers[mandate][signer][asset] = true;
        emit Covered(mandate, signer, asset);
    }

    /// @notice Adds to the bond, and takes back any notice of withdrawal.
    function post(address asset, uint256 amount) external payable onlyPrincipal nonReentrant {
        delete withdrawableAt[asset];
        emit Posted(asset, amount);
        _take(asset, amount);
    }

    /// @notice Locks `amount` of the bond, against a deposit in the same asset.
    function claim(Voucher calldata voucher, bytes calldata signature, address asset, uint256 amount)
        external
        payable
        nonReentrant
    {
        if (!covers[voucher.mandate][_signerOf(voucher, signature)][asset]) revert BadVoucher();
        if (msg.sender != voucher.claimant) revert NotClaimant(voucher.claimant);
        if (block.timestamp >= voucher.issued + CLAIM_TIME) revert TooLateToClaim(voucher.issued + CLAIM_TIME);
        _checkNew(claimId(voucher.evidence, msg.sender), amount, held(asset) - (asset == NATIVE ? msg.value : 0));
        _open(voucher.evidence, msg.sender, asset, amount, depositFor(amount));
        _take(asset, depositFor(amount));
    }

    /// @notice The arbiters' votes on an open claim. Zero dismisses it.
    function rule(bytes32 id, uint96 award, Ballot[] calldata ballots) external nonReentrant {
        Claim storage claimed = _claims[id];
        if (claimed.stage != Stage.Open || _isOverdue(claimed)) revert NotOpen(id);
        if (award > claimed.amount) revert OverClaim(award, claimed.amount);
        if (_vote(keccak256("award"), id, award, ballots)) {
            _decide(id, award == 0 ? Stage.Dismissed : Stage.Awarded, award);
        }
    }

    /// @notice One arbiter's vote to compensate someone who holds no voucher. The award waits and shares like any other.
    /// @param receipt The leaf hash of the receipt that shows the harm. It need not be anchored, or a notary could
    /// shield the bond by not anchoring it.
    function slash(bytes32 receipt, address harmed, address asset, uint256 amount) external nonReentrant {
        if (receipt == 0) revert NoReceiptCited();
        bytes32 id = claimId(receipt, harmed);
        _checkNew(id, amount, held(asset));
        if (!_vote(keccak256("slash"), keccak256(abi.encode(id, asset)), amount, new Ballot[](0))) return;
        _open(receipt, harmed, asset, amount, 0);
        _decide(id, Stage.Awarded, _claims[id].amount);
    }

    /// @notice Sends a claimant what is due. Anyone may call it. A claimant who cannot be paid holds up nobody else.
    function collect(bytes32 id) external nonReentrant {
        Claim storage claimed = _claims[id];
        if (claimed.stage == Stage.None) revert NothingDue(id);
        _settle(claimed.asset, STEPS);
        uint128 due = claimed.due;
        if (due == 0) revert NothingDue(id);
        claimed.due = 0;
        _ledgers[claimed.asset].owed -= due;
        emit Collected(id, claimed.claimant, due);
        sendAsset(claimed.asset, claimed.claimant, due);
    }

    /// @notice Lapses the claims and fixes the shares whose time has come, oldest first. Anyone may call it.
    function settle(address asset, uint256 steps) external nonReentrant returns (uint256 taken) {
        return _settle(asset, steps);
    }

    function giveNotice(address asset) external onlyPrincipal {
        withdrawableAt[asset] = block.timestamp + WITHDRAWAL_DELAY;
        emit NoticeGiven(asset, withdrawableAt[asset]);
    }

    /// @notice Takes what no claim has locked. The notice stands until nothing is left.
    function withdraw(address asset) external onlyPrincipal nonReentrant {
        uint256 time = withdrawableAt[asset];
        if (time == 0 || block.timestamp < time) revert BondLocked(time);
        _settle(asset, STEPS);
        uint256 amount = _free(asset);
        if (locked(asset) == 0) delete withdrawableAt[asset];
        // A gift that makes it more than zero only spares the principal this error.
        // slither-disable-next-line incorrect-equality
        else if (amount == 0) revert LockedByClaims(locked(asset));
        emit Withdrawn(asset, amount);
        sendAsset(asset, principal, amount);
    }

    /// @notice What a counterparty can rely on. A bond under notice may be gone before a new claim is opened.
    function standing(address asset) external view returns (uint256) {
        // Zero marks the lack of a notice; it is not a time.
        // slither-disable-next-line incorrect-equality
        return withdrawableAt[asset] == 0 ? _free(asset) : 0;
    }

    /// @notice A twentieth, so that locking the bond is never free. An award returns it.
    function depositFor(uint256 amount) public pure returns (uint256) {
        return Math.ceilDiv(amount, 20);
    }

    function _free(address asset) private view returns (uint256) {
        return Math.saturatingSub(held(asset), locked(asset));
    }

    function _take(address asset, uint256 amount) private {
        if (msg.value != (asset == NATIVE ? amount : 0)) revert WrongValue(msg.value);
        if (asset != NATIVE) SafeERC20.safeTransferFrom(IERC20(asset), msg.sender, address(this), amount);
    }

    function _signerOf(Voucher calldata voucher, bytes calldata signature) private view returns (address) {
        bytes32 domain = keccak256(abi.encode(VOUCHER_DOMAIN, DOMAIN_NAME, block.chainid));
        bytes32 digest = MessageHashUtils.toTypedDataHash(domain, keccak256(abi.encode(VOUCHER, voucher)));
        return ECDSA.recoverCalldata(digest, signature);
    }
}
