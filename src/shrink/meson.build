sources += files(
  'axis.c',
  'boundary.c',
  'line.c',
  'neighbours.c',
  'prober.c',
  'shrink.c',
  'trade.c',
)
