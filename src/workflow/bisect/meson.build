sources += files(
  'bisect.c',
  'choose.c',
  'other_graphs.c',
  'probe.c',
  'realistic.c',
  'reproducers.c',
  'trigger.c',
  'workarounds.c',
)
