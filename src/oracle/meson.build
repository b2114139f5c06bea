sources += files(
  'bound.c',
  'data.c',
  'data_epilogue.c',
  'problem.c',
  'thin.c',
  'verdict.c',
)

# Every repro.c holds a copy.
embedded += files('codec.h')
