if have_cuda
  sources += files('launches.c')
endif
