sources += files(
  'host.c',
  'host_device.c',
  'host_kernels.c',
  'host_library.c',
)
