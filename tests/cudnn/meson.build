if not have_cuda
  subdir_done()
endif

# The real library, but no GPU.
test('test_planning', executable('test_planning', 'test_planning.c', dependencies: [core, cmocka]),
     suite: 'cudnn', workdir: meson.project_source_root(), timeout: 300)

# The same, with enough of a driver that runtime-compiled plans build.
driver = shared_library('cuda', 'driver.c', soversion: '1',
                        override_options: ['b_sanitize=none'])
test('test_saving', executable('test_saving', 'test_saving.c', dependencies: [core, cmocka]),
     args: driver, suite: 'cudnn', workdir: meson.project_source_root(), timeout: 300)

foreach file : ['test_adapter.py', 'test_helpers.py', 'test_ranking.py']
  test(file, pytest, args: [pytest_arguments, files(file)], env: pytest_environment,
       suite: 'cudnn', priority: 1, workdir: meson.project_source_root(), timeout: 900)
endforeach
