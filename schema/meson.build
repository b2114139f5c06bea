embedded += files(
  '001.sql',
  '002.sql',
  '003.sql',
  'defect_history.sql',
  'where.sql',
)

subdir('queries')
