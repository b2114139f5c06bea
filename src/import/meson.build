sources += files(
  'clean.c',
  'collector.c',
  'draft.c',
  'explain.c',
  'facts.c',
  'graph_json.c',
  'import.c',
  'inductor.c',
  'onnx.c',
  'prefix.c',
  'pytorch_dump.c',
  'pytorch_notes.c',
  'pytorch_script.c',
  'span.c',
  'tensor_table.c',
  'window.c',
)

subdir('fused')
subdir('log')
subdir('python')
subdir('xla')
