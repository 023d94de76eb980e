#include "runtime/record/digest.h"

#include "runtime/context/ranks.h"
#include "runtime/context/texts.h"
#include "runtime/record/vertex.h"

#include <xxhash.h>

void record_log(shale_context *cx, DigestTopic topic)
{
    Digest *digest = &context_recording(cx)->digest;
    if (digest->count < DIGEST_LOG_SIZE && shale_size(cx) > 1)
        digest_log(digest, topic, context_location(cx));
}

void record_agree_on(shale_context *cx, DigestTopic topic, const void *data, size_t size)
{
    if (shale_size(cx) < 2 || context_is_planning(cx))
        return;
    hash_word(&context_recording(cx)->digest.hash, XXH3_64bits(data, size));
    record_log(cx, topic);
}
