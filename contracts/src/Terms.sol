// SPDX-License-Identifier: Apache-2.0
pragma solidity ^0.8.28;

/// @notice The signed mandate, as far as a chain can hold it. Times are seconds since 1970.
struct Terms {
    bytes32 id;
    bytes32 policyHash;
    address notary;
    // May freeze alone, and do nothing else.
    address breaker;
    // The last second in which the mandate is valid.
    uint32 expiry;
    // The length of a lease. Zero for none.
    uint32 heartbeat;
    // Gas is spending too: the most native coin that one operation, and any 24 hours, may put up for fees.
    uint96 feeCap;
    uint96 feesPerDay;
    address bondAsset;
    uint96 bondAmount;
    string jurisdiction;
}

enum State {
    Unissued,
    Live,
    Suspended,
    Frozen,
    Revoked,
    Expired,
    // A module that its Safe has not enabled.
    Detached
}
