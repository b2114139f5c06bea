sources += files(
  'inject.c',
  'target.c',
)

subdir('cudnn')
subdir('cupti')
subdir('host')
