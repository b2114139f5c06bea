sources += files(
  'commands.c',
  'defect_words.c',
  'facts.c',
  'facts_json.c',
  'kernel_words.c',
  'observation.c',
  'observation_json.c',
)
