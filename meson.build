project('convfuzz', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
python = find_program('python3')
add_project_arguments('-D_GNU_SOURCE', '-DCONVFUZZ_VERSION="@0@"'.format(meson.project_version()),
                      '-Wconversion', '-Wshadow', language: 'c')
includes = include_directories('src')
cc.has_header('uthash.h', required: true)
dependencies = [
  dependency('sqlite3'),
  dependency('jansson', static: true),
  dependency('threads'),
  cc.find_library('m'),
  cc.find_library('dl'),
]

# Files are found by name while the modules are being laid down; run `meson setup --reconfigure`
# after adding one.
find = ['sh', '-c', 'find "$@" 2>/dev/null | sort', 'find']
data = run_command(find, 'corpus', 'schema', 'src', '-type', 'f', '!', '-name', '*.[ch]',
                   '!', '-name', '*.cu*', '!', '-name', 'meson.build', '!', '-name', 'bench-cases.txt',
                   check: true).stdout().split()
sources = files(run_command(find, 'src', '-name', '*.c', '!', '-path', 'src/target/cudnn/*',
                            '!', '-name', 'main.c', check: true).stdout().split())
sources += custom_target('embedded', input: data, output: 'embedded_files.c',
                         command: [python, files('scripts/embed.py'), '@OUTPUT@',
                                   meson.project_source_root(), '@INPUT@'])
subdir('src/target/cudnn')

core = declare_dependency(
  link_with: static_library('convfuzz', sources, include_directories: includes,
                            dependencies: dependencies),
  include_directories: includes, dependencies: dependencies)
convfuzz = executable('convfuzz', 'src/cli/main.c', dependencies: core, install: true)
subdir('packaging')
subdir('tests')
