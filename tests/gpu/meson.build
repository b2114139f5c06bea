if not have_cuda
  subdir_done()
endif

executable('faulty', 'faulty.c', main_source, dependencies: core,
           link_args: '-Wl,--wrap=target_open')

# These skip, and say why, where there is no GPU.
test('gpu', pytest, args: [pytest_arguments, meson.current_source_dir()], env: pytest_environment,
     suite: 'gpu', is_parallel: false, workdir: meson.project_source_root(), timeout: 1800)
