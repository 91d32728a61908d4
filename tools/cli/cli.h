/* The scsim command line, as a function that another program can embed. */
#pragma once

#include "sim/api/scsim.h"

/* Returns the exit code. Of `hooks`, which may be NULL, only `data` and `open_stream` are used.
 * It takes over the process's signals and may end it, so call it once, from an entry point. */
__attribute__((visibility("default"))) int scsim_main(int argc, char **argv,
                                                      const ScsimHooks *hooks);

/* The library's request for a command line, for cJSON_free. `words` starts at the command's name.
 * With --help, it prints that and exits. */
char *sc_cli_request(char **words);

/* Lists the commands, on standard output or standard error. */
void sc_cli_print_commands(bool is_error);
