/* A running hash of all that enters a computation, which the ranks compare at each agreement; and a
 * log of its steps since the last one, which tells where they first differed. */
#ifndef RUNTIME_RECORD_DIGEST_H
#define RUNTIME_RECORD_DIGEST_H

#include "ops/graph/node.h"

#include <shale.h>

typedef enum {
    DIGEST_CALL, /* an operation, with its shapes, types and operands */
    DIGEST_SCALAR,
    DIGEST_HOST_DATA,
    DIGEST_SEED,
    DIGEST_PARAMETER,
    DIGEST_PATH,
    DIGEST_ARGUMENT, /* of a compiled function */
    DIGEST_TOPIC_COUNT
} DigestTopic;

typedef struct {
    uint64_t hash; /* so far */
    Location location;
    DigestTopic topic;
} DigestEntry;

/* Enough for a window of calls with their scalars. A difference past it is still noticed, but is
 * not traced to its line. */
enum { DIGEST_LOG_SIZE = 4096 };

typedef struct {
    Hash hash;
    DigestEntry *log;
    int count;
} Digest;

/* Logs the hash as it stands. */
static inline void digest_log(Digest *digest, DigestTopic topic, const Location *location)
{
    if (digest->count < DIGEST_LOG_SIZE)
        digest->log[digest->count++] = (DigestEntry){digest->hash.low, *location, topic};
}

/* Logs the context's hash at the caller's line, which is looked for only if the log has a use. */
void record_log(shale_context *cx, DigestTopic topic);

/* Makes it an error, at the next agreement, if these bytes differ between ranks. */
void record_agree_on(shale_context *cx, DigestTopic topic, const void *data, size_t size);

#endif
