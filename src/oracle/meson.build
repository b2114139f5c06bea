sources += files(
  'bound.c',
  'data.c',
  'data_epilogue.c',
  'problem.c',
  'thin.c',
  'verdict.c',
)

# Every repro.c holds a copy of these, from after their #include lines.
embedded += files('activation.h', 'buffer.h', 'codec.h')
