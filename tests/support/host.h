/* What these suites, which play a host program, have in common. */
#ifndef TESTS_SUPPORT_HOST_H
#define TESTS_SUPPORT_HOST_H

#include "tests/support/suite.h"
#include "tests/support/watch.h"

#include <shale.h>

#define CHECK_OK(cx) CHECK_THAT(shale_ok(cx), "%s", shale_message(cx))

/* All ranks of the job have this error, in the same words, which hold `part`. Clears it. */
#define CHECK_FAILS(cx, status, part) host_check_fails(cx, status, part, __FILE__, __LINE__)
void host_check_fails(shale_context *cx, shale_status status, const char *part, const char *file,
                      int line);

/* In MPI_COMM_WORLD. */
int host_rank(void);
int host_size(void);
bool host_any(bool condition);

/* A context that splits every array, and fills new buffers with NaN. */
shale_context *host_open(MPI_Comm comm, const char *mesh);

/* The float64 vector 0, 1, 2 and so on, stored. */
shale_array host_ramp(shale_context *cx, int64_t count);
double host_sum(shale_array a);

/* Makes an empty folder that all ranks know by one name, and removes it. Both communicate. */
typedef struct {
    char path[512];
} Folder;

Folder folder_make(void);
Folder folder_join(const Folder *folder, const char *name);
void folder_remove(const Folder *folder);

#endif
