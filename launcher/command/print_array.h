#ifndef LAUNCHER_COMMAND_PRINT_ARRAY_H
#define LAUNCHER_COMMAND_PRINT_ARRAY_H

#include <shale.h>
#include <stdio.h>

/* Communicates. Prints nested lists, and then the type and shape. Of a large array it fetches and
 * shows only the corners. */
void print_array(shale_array a, FILE *file);

#endif
