/* What main() needs beyond command.h. */
#ifndef TOOLS_CLI_H
#define TOOLS_CLI_H

#include "command.h"

#include <stdio.h>

/* Parses argv[2] onwards for `chosen`. NULL after printing the error. */
command_line *command_parse(const command *chosen, int argc, char **argv);
void command_line_free(command_line *line);
void command_print_help(const command *chosen);
/* False after printing the error if an output is an input, or another output. */
bool command_check_files(const command *chosen, const command_line *line);

/* Makes command_fail() print JSON too; and takes that back. */
void command_use_json(void);
void command_spare_output(void);

#endif
