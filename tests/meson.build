cmocka = dependency('cmocka', required: get_option('tests'))
pytest = find_program('pytest', required: get_option('tests'))
if not cmocka.found() or not pytest.found()
  subdir_done()
endif

# These only list their files, so that every program is built in this one folder.
subdir('unit')
subdir('tools')
subdir('cli')

# Suites that cut across the folders. `threads` runs a worker's lanes, for `scripts/test --tsan`.
# `long` repeats the same code on many inputs, which takes minutes under a sanitizer.
further_suites = {
  'test_faults.py': ['threads'],
  'test_gate.c': ['threads'],
  'test_pool.c': ['threads'],
  'test_sweep.py': ['threads'],
  'test_diff.c': ['long'],
  'test_diff_gate.py': ['long'],
  'test_diff_model.py': ['long'],
  'test_formats.py': ['long'],
  'test_list.py': ['long'],
  'test_triage_model.py': ['long'],
}

# Meson has malloc fill every block, which would make real the gigabytes that a worker only reserves.
unfilled_memory = {'MALLOC_PERTURB_': '0'}

foreach file : unit_tests
  name = fs.stem(file)
  test(name, executable(name, 'unit' / file, dependencies: [core, cmocka]),
       suite: ['unit'] + further_suites.get(file, []),
       env: name == 'test_worker' ? unfilled_memory : {},
       workdir: meson.project_source_root(), timeout: 300)
endforeach

# Programs that the pytest suites and the benchmarks drive.
foreach file : tools
  executable(fs.stem(file), 'tools' / file, dependencies: core)
endforeach

# Each file is a test of its own, so that Meson runs them side by side; they are the long ones,
# so they start first.
pytest_arguments = ['-q', '-ra', '-p', 'no:cacheprovider']
pytest_environment = {'CONVFUZZ_BUILD': meson.project_build_root()} + unfilled_memory
foreach file : cli_tests
  test(file, pytest, args: [pytest_arguments, files('cli' / file)], env: pytest_environment,
       suite: ['cli'] + further_suites.get(file, []), priority: 1,
       workdir: meson.project_source_root(), timeout: 900)
endforeach

subdir('mock')
subdir('cudnn')
subdir('gpu')
subdir('release')
subdir('pytorch')
subdir('slurm')

# PyTorch and Slurm are large, so their suites run only when asked for, and then never skip.
add_test_setup('usual', exclude_suites: ['pytorch', 'slurm'], is_default: true)
add_test_setup('all')
