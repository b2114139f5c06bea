sources += files(
  'chain.c',
  'graph.c',
)
