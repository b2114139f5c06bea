cmocka = dependency('cmocka', required: get_option('tests'))
pytest = find_program('pytest', required: get_option('tests'))
if not cmocka.found() or not pytest.found()
  subdir_done()
endif
fs = import('fs')

# The tests that run a worker's lanes. They also form a suite, for `scripts/test --tsan`.
threaded = ['test_pool', 'test_faults', 'test_sweep']

foreach file : run_command(find, 'unit', '-name', 'test_*.c', check: true).stdout().split()
  name = fs.stem(file)
  test(name, executable(name, file, dependencies: [core, cmocka]),
       suite: name in threaded ? ['unit', 'threads'] : 'unit',
       workdir: meson.project_source_root(), timeout: 300)
endforeach

# Programs that the pytest suites and the benchmarks drive.
foreach file : run_command(find, 'tools', '-name', '*.c', check: true).stdout().split()
  executable(fs.stem(file), file, dependencies: core)
endforeach

# Each file is a test of its own, so that Meson runs them side by side; they are the long ones,
# so they start first.
pytest_arguments = ['-q', '-ra', '-p', 'no:cacheprovider']
# Meson would have malloc fill every block, which takes minutes where a worker reserves gigabytes.
pytest_environment = {'CONVFUZZ_BUILD': meson.project_build_root(), 'MALLOC_PERTURB_': '0'}
foreach file : run_command(find, 'cli', '-name', 'test_*.py', check: true).stdout().split()
  name = fs.stem(file)
  test(name + '.py', pytest, args: [pytest_arguments, files(file)], env: pytest_environment,
       suite: name in threaded ? ['cli', 'threads'] : 'cli', priority: 1,
       workdir: meson.project_source_root(), timeout: 900)
endforeach

subdir('gpu')
