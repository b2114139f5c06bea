if not have_cuda
  subdir_done()
endif

# One library stands for both cuDNN and the CUDA runtime. It is also linked into repro.c, which
# no sanitizer builds.
mock_arguments = [cuda_arguments, '-Wno-unused-parameter']
mock_cudnn = shared_library('cudnn', 'backend.c', 'convolution.c', 'cudnn.c', 'driver.c',
                            'epilogue.c', 'legacy.c', 'runtime.c', 'tensor.c',
                            soversion: '9', c_args: mock_arguments,
                            dependencies: cc.find_library('m'),
                            override_options: ['b_sanitize=none'])

mock_cupti = shared_library('cupti', 'cupti.c', soversion: '13', c_args: mock_arguments,
                            link_with: mock_cudnn, override_options: ['b_sanitize=none'])

# All of convfuzz but its kernels. What is linked first keeps the real thing out.
executable('convfuzz', 'kernels.c', main_source, c_args: mock_arguments, link_with: mock_cudnn,
           link_depends: mock_cupti, dependencies: core)
