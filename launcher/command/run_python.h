/* The part of the `shale` command that hands a .py program to CPython. */
#ifndef LAUNCHER_COMMAND_RUN_PYTHON_H
#define LAUNCHER_COMMAND_RUN_PYTHON_H

#include "launcher/command/command.h"

/* Replaces this process, before MPI starts. Returns an exit status only if it could not. */
int run_python(const Command *command);

#endif
