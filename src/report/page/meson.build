sources += files(
  'page.c',
  'page_charts.c',
  'page_defects.c',
  'page_diff.c',
  'page_findings.c',
  'page_kernels.c',
  'page_parts.c',
  'page_workload.c',
  'survey.c',
)

embedded += files(
  'page.css',
  'page.js',
)
