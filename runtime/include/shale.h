/* Shale: sharded arrays over MPI. shale/core.h explains the labels and the error rules. */
#ifndef SHALE_H
#define SHALE_H

#include "shale/core.h"

#endif
