cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

foreach file : run_command(find, 'unit', '-name', 'test_*.c', check: true).stdout().split()
  name = import('fs').stem(file)
  test(name, executable(name, file, dependencies: [core, cmocka]), suite: 'unit',
       workdir: meson.project_source_root(), timeout: 120)
endforeach

# Programs that the pytest suites and the benchmarks drive.
foreach file : run_command(find, 'tools', '-name', '*.c', check: true).stdout().split()
  executable(import('fs').stem(file), file, dependencies: core)
endforeach
