sources += files(
  'bound.c',
  'data.c',
  'problem.c',
  'verdict.c',
)
