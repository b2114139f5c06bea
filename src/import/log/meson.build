sources += files(
  'epilogue.c',
  'field.c',
  'record.c',
)
