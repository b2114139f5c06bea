embedded += files(
  'defects',
  'fused',
  'hazards',
  'large',
  'models',
  'nightly',
  'smoke',
)
