embedded += files(
  'backend.c.in',
  'checks.c.in',
  'fence.c.in',
  'graph.c.in',
  'inputs.c.in',
  'legacy.c.in',
  'main.c.in',
  'problem.c.in',
  'reference.c.in',
  'runtime.c.in',
  'values.c.in',
)
