sources += files(
  'convolution.c',
  'fused_call.c',
  'hlo.c',
  'stablehlo.c',
  'stream_executor.c',
)
