sources += files(
  'bisection.c',
  'bisection_json.c',
  'blocking.c',
  'errata_tag.c',
  'markdown.c',
  'repro.c',
  'repro_epilogue.c',
  'repro_operands.c',
  'repro_python.c',
  'repro_values.c',
  'versions.c',
)

subdir('templates')
