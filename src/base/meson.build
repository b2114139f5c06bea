sources += files(
  'embedded.c',
  'error.c',
  'glyph.c',
  'interner.c',
  'interrupt.c',
  'memory.c',
  'terminal.c',
  'text.c',
)
