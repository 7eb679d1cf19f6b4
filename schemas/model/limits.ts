const KB = 1024;
const MB = 1024 * KB;

/** Every limit that a user can run into. docs/reference/limits.md is made from this. */
export const limits = {
  parsedFileBytes: 10 * MB,
  renderedBytes: 1 * MB,
  renderedNodes: 200_000,
  embeds: 100,
  embedDepth: 4,
  committedFileBytes: 50 * MB,
  frontmatterBytes: 256 * KB,
  yamlAliases: 100,
  nestingDepth: 100,
  requestBytes: 1 * MB,
  batchRequestBytes: 20 * MB,
  logBatchBytes: 64 * MB,
  logBytes: 1 * MB,
  queryMs: 2000,
  queryRows: 10_000,
  queryResultBytes: 16 * MB,
  queryMemoryBytes: 256 * MB,
  requestSteps: 20,
  commentCharacters: 20_000,
  planRecords: 1000,
  firstScanCommits: 10_000,
  pageItems: 1000,
  dashboardRecords: 50_000,
  idempotencyDays: 7,
  decidedProposalDays: 30,
} as const;

export function formatBytes(bytes: number): string {
  const [unit, size] = bytes >= MB ? ['MB', MB] : ['KB', KB];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}
