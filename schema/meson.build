embedded += files(
  '001.sql',
  'where.sql',
)

subdir('queries')
