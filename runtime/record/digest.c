#include "runtime/record/digest.h"

#include "runtime/context/ranks.h"
#include "runtime/context/texts.h"
#include "runtime/record/vertex.h"

#include <xxhash.h>

void record_agree_on(shale_context *cx, DigestTopic topic, const void *data, size_t size)
{
    if (shale_size(cx) < 2 || context_is_planning(cx))
        return;
    Digest *digest = &context_recording(cx)->digest;
    hash_word(&digest->hash, XXH3_64bits(data, size));
    digest_log(digest, topic, context_location(cx));
}
