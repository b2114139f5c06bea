sources += files(
  'job_source.c',
  'loop.c',
  'promotion.c',
  'saved_expectations.c',
  'saved_options.c',
  'sweep.c',
)
