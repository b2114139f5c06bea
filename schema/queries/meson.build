embedded += files(
  'coverage.sql',
  'devices.sql',
  'failures.sql',
  'finding.sql',
  'findings.sql',
  'history.sql',
  'largest-workspace.sql',
  'runs.sql',
  'skipped.sql',
  'slowest.sql',
  'summary.sql',
  'worst-error.sql',
)
