embedded += files(
  'expected',
  'hazards',
  'large',
  'models',
  'nightly',
  'regressions',
  'smoke',
)
