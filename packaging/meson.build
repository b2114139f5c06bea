generate = executable('generate', 'generate.c', 'completion.c', 'manual.c', dependencies: core)

custom_target('man page', input: 'convfuzz.1.in', output: 'convfuzz.1',
              command: [generate, '@INPUT@'], capture: true,
              install: true, install_dir: get_option('mandir') / 'man1')
custom_target('bash completion', input: 'convfuzz.bash.in', output: 'convfuzz',
              command: [generate, '@INPUT@'], capture: true,
              install: true, install_dir: get_option('datadir') / 'bash-completion/completions')

documents = get_option('datadir') / 'doc/convfuzz'
install_data('../LICENSE', install_dir: documents)
install_subdir('../docs', install_dir: documents)
install_subdir('systemd', install_dir: documents)
