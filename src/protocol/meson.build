sources += files(
  'channel.c',
)
