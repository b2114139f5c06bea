/* The generated parts of the man page and of the bash completion. All go to standard output. */
#pragma once

void manual_print_title(void);
void manual_print_commands(void);
void manual_print_keys(void);

/* The function _convfuzz_table of convfuzz.bash.in. */
void completion_print_tables(void);
