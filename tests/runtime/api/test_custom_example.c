/* The example checks its own answer. */
/* Ranks: 3 */
#include "examples/custom.c" /* NOLINT(bugprone-suspicious-include) */
