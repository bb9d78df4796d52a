// The names of GitHub's GraphQL schema that are recognised.
import { words } from './kind.js';

export const queries = words('repository node nodes search viewer rateLimit __type __schema __typename');

/**
 * The objects that a query may open below a repository's own fields. Left out are those that lead from a person or an
 * organisation to their other repositories, issues and gists, and into another repository's files.
 */
export const objects = words(`
  nodes edges node pageInfo author authors user users actor owner organization committer editor mergedBy enabledBy
  parent repository headRepository headRepositoryOwner baseRepository defaultBranchRef baseRef headRef ref target compare
  branchProtectionRule pullRequest issue comment review commits commit mergeCommit potentialMergeCommit files
  assignees assignedActors suggestedActors suggestedReviewerActors reviewer labels milestone issueType comments reactionGroups
  reactors reviews latestReviews reviewRequests requestedReviewer reviewThreads autoMergeRequest
  closingIssuesReferences closedByPullRequestsReferences subIssues subIssuesSummary blockedBy blocking linkedBranches
  statusCheckRollup contexts checkRunCountsByState statusContextCountsByState checkSuite workflowRun workflow
  projectCards projectItems project column fieldValueByName releaseAssets
  fields inputFields enumValues args type ofType
`);

export const changing = words(`
  createIssue updateIssue closeIssue reopenIssue addComment updateIssueComment addReaction removeReaction
  addSubIssue removeSubIssue addLabelsToLabelable removeLabelsFromLabelable addAssigneesToAssignable
  removeAssigneesFromAssignable replaceActorsForAssignable createPullRequest updatePullRequest closePullRequest
  reopenPullRequest markPullRequestReadyForReview convertPullRequestToDraft requestReviews requestReviewsByLogin
  addPullRequestReview submitPullRequestReview addPullRequestReviewThread addPullRequestReviewThreadReply
  resolveReviewThread unresolveReviewThread disablePullRequestAutoMerge
`);

export const destroying = words(`
  deleteIssue deleteIssueComment deleteRef deleteLinkedBranch deleteLabel deleteDeployment deleteEnvironment
  deleteDiscussion deleteDiscussionComment deletePullRequestReview deletePullRequestReviewComment deletePackageVersion
  deleteProjectV2 updateRef updateRefs
`);

export const publishing = words(`
  mergePullRequest enablePullRequestAutoMerge enqueuePullRequest updatePullRequestBranch mergeBranch createRef
  createCommitOnBranch createDeployment createRepository cloneTemplateRepository
`);

export const granting = words(`
  updateRepository archiveRepository unarchiveRepository transferIssue updateTeamsRepository approveDeployments
  dismissPullRequestReview createBranchProtectionRule updateBranchProtectionRule deleteBranchProtectionRule
  createRepositoryRuleset updateRepositoryRuleset deleteRepositoryRuleset createEnvironment updateEnvironment
`);
