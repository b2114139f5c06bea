project('convfuzz', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3')
add_project_arguments('-D_GNU_SOURCE', '-DCONVFUZZ_VERSION="@0@"'.format(meson.project_version()),
                      '-Wconversion', '-Wshadow', language: 'c')
includes = include_directories('src')
cc.has_header('uthash.h', required: true)
dependencies = [
  dependency('sqlite3', version: '>=3.34'),
  dependency('jansson', static: true),
  dependency('threads'),
  cc.find_library('m'),
  cc.find_library('dl'),
]

# Each folder adds its code to the first, and the files that the binary carries to the second.
sources = []
embedded = []
subdir('corpus')
subdir('schema')
subdir('src')
sources += custom_target('embedded', input: embedded, output: 'embedded_files.c',
                         command: [python, files('scripts/embed.py'), '@OUTPUT@',
                                   meson.project_source_root(), '@INPUT@'])

core = declare_dependency(
  link_with: static_library('convfuzz', sources, include_directories: includes,
                            dependencies: dependencies),
  include_directories: includes, dependencies: dependencies)
convfuzz = executable('convfuzz', main_source, dependencies: core, install: true)
subdir('packaging')
subdir('tests')
