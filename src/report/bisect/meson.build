sources += files(
  'bisection.c',
  'bisection_json.c',
  'blocking.c',
  'errata_tag.c',
  'markdown.c',
  'repro.c',
  'versions.c',
)

subdir('templates')
