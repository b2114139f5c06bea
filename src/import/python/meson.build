sources += files(
  'call.c',
  'compound.c',
  'convolution.c',
  'expression.c',
  'layer.c',
  'lexer.c',
  'operator.c',
  'reshape.c',
  'statement.c',
  'tensor.c',
  'value.c',
)
