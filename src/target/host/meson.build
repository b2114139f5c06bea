sources += files(
  'host.c',
  'host_device.c',
  'host_epilogue.c',
  'host_kernels.c',
  'host_library.c',
)
