/* The option find-nan: evaluates each operation as it is recorded, and stops at the first NaN that
 * its operands did not have. */
#ifndef RUNTIME_DIAGNOSE_FIND_NAN_H
#define RUNTIME_DIAGNOSE_FIND_NAN_H

#include "runtime/record/vertex.h"

ResultCheck find_nan;

#endif
