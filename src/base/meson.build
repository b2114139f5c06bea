sources += files(
  'clock.c',
  'death.c',
  'embedded.c',
  'error.c',
  'glyph.c',
  'interner.c',
  'interrupt.c',
  'memory.c',
  'terminal.c',
  'text.c',
)
