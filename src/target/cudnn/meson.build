# The cuDNN target. nvcc is run directly, since Meson's CUDA support does not know the
# layout of NVIDIA's wheels.
toolkit = get_option('toolkit_dir')
nvcc = find_program(toolkit == '' ? 'nvcc' : toolkit / 'bin/nvcc', required: get_option('cuda'))
have_cuda = false
if not nvcc.found()
  subdir_done()
endif

# nvcc on PATH may be a link or a wrapper, so ask it where it lives.
if toolkit == ''
  foreach line : run_command(nvcc, '--dryrun', '-E', '-x', 'cu', '/dev/null', check: true).stderr().split('\n')
    if line.startswith('#$ _HERE_=')
      toolkit = fs.parent(line.split('=')[1])
    endif
  endforeach
endif

cuda_arguments = ['-DCONVFUZZ_CUDA']
cuda_library_folders = []
foreach root : [get_option('cudnn_dir'), toolkit, toolkit / 'targets' / host_machine.cpu_family() + '-linux']
  if root != '' and fs.is_dir(root / 'include')
    cuda_arguments += ['-isystem', root / 'include']
    cuda_library_folders += [root / 'lib64', root / 'lib']
  endif
endforeach
if not cc.has_header('cudnn.h', args: cuda_arguments, required: get_option('cuda'))
  subdir_done()
endif
have_cuda = true

# The runtime is static and opens the driver lazily, so the binary starts where there is none.
dependencies += declare_dependency(compile_args: cuda_arguments, dependencies: [
  cc.find_library('cudart_static', dirs: cuda_library_folders, static: true),
  cc.find_library('rt'),
])

# One build for each family of GPUs that this nvcc knows, and PTX for those to come.
architectures = get_option('architectures')
nvcc_arguments = ['-std=c++17', '-O3', '--expt-relaxed-constexpr',
                  '-Xcompiler=-fPIC,-fno-exceptions,-fno-threadsafe-statics,-Wall,-Wextra',
                  '-I' + meson.project_source_root() / 'src',
                  '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[0])]
known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
foreach architecture : architectures
  if 'sm_' + architecture in known
    nvcc_arguments += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endif
endforeach
if get_option('werror')
  nvcc_arguments += '-Werror=all-warnings'
endif
nvcc_command = [nvcc, nvcc_arguments, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

foreach kernel : ['read_byte.cu', 'reference.cu', 'scan.cu']
  sources += custom_target(kernel, input: kernel, output: '@BASENAME@.o',
                           depfile: '@BASENAME@.d', command: nvcc_command)
endforeach
sources += files(
  'api.c',
  'backend.c',
  'cudnn_target.c',
  'description.c',
  'descriptor.c',
  'device.c',
  'fenced_memory.c',
  'graph.c',
  'inspect.c',
  'legacy.c',
  'library.c',
)
