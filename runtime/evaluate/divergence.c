#include "runtime/evaluate/divergence.h"

#include "collectives/control.h"
#include "runtime/context/ranks.h"
#include "runtime/context/texts.h"
#include "runtime/record/vertex.h"

#include <stdio.h>

/* Log entries that are compared at a time: more take fewer messages, and more of the stack. */
enum { BATCH = 256 };

static const struct {
    const char *what, *advice;
} topics[DIGEST_TOPIC_COUNT] = {
    [DIGEST_CALL] = {"operations, shapes, types or subscripts",
                     "All ranks must do the same array operations"},
    [DIGEST_SCALAR] = {"scalars", "Every rank must give the same; scatter shares one rank's"},
    [DIGEST_HOST_DATA] = {"host data", "Every rank must give the same; scatter shares one rank's"},
    [DIGEST_SEED] = {"random seeds or streams",
                     "Use one seed on all ranks: each makes its own part of one random array"},
    [DIGEST_PARAMETER] = {"parameters", "Every rank must give the same"},
    [DIGEST_PATH] = {"paths or descriptions of a file", "All ranks share one file"},
    [DIGEST_ARGUMENT] = {"compiled functions, or arguments of one",
                         "Every rank must give the same"}};

/* What one rank was doing. */
typedef struct {
    int rank;
    DigestTopic topic;
    char place[320];
} Witness;

/* The first entry that all ranks have and that is not the same on all, or NULL. If there is one,
 * `side` says whether this rank's is the greatest. */
static const DigestEntry *first_difference(Network *network, const Digest *digest, bool *side)
{
    int64_t common = digest->count;
    control_reduce(network, MIN_OF_INT64, &common, 1);
    for (const DigestEntry *batch = digest->log; batch < digest->log + common; batch += BATCH) {
        int count = (int)min64(BATCH, digest->log + common - batch);
        int64_t most[BATCH][2];
        for (int i = 0; i < count; i++) {
            most[i][0] = (int64_t)batch[i].hash;
            most[i][1] = ~most[i][0];
        }
        control_reduce(network, MAX_OF_INT64, most, 2 * count);
        for (int i = 0; i < count; i++)
            if (most[i][0] != ~most[i][1]) {
                *side = most[i][0] == (int64_t)batch[i].hash;
                return &batch[i];
            }
    }
    return NULL;
}

/* That of the lowest rank for which `is_candidate` holds. */
static Witness lowest_witness(Network *network, Witness own, bool is_candidate)
{
    int64_t root = is_candidate ? network->rank : INT64_MAX;
    control_reduce(network, MIN_OF_INT64, &root, 1);
    control_broadcast(network, &own, sizeof own, (int)root);
    return own;
}

void divergence_describe(shale_context *cx, bool side, bool is_closing, Error *error)
{
    Network *network = context_network(cx);
    const DigestEntry *entry = first_difference(network, &context_recording(cx)->digest, &side);
    Location at = entry ? entry->location : *context_location(cx);
    Witness own = {shale_rank(cx), entry ? entry->topic : DIGEST_CALL, ""};
    const char *verb = is_closing && !entry ? "finished after" : "is at";
    if (at.file)
        snprintf(own.place, sizeof own.place, "%s %.280s:%d", verb, at.file, at.line);
    else
        snprintf(own.place, sizeof own.place, "%s a call with no location", verb);

    Witness one = lowest_witness(network, own, side), other = lowest_witness(network, own, !side);
    const Witness *first = one.rank < other.rank ? &one : &other;
    const Witness *second = one.rank < other.rank ? &other : &one;
    if (entry && one.topic == other.topic && !strcmp(one.place, other.place))
        error_set(error, ERROR_DIVERGED,
                  "the ranks made different calls: ranks %d and %d gave different %s %s. %s",
                  first->rank, second->rank, topics[one.topic].what, one.place + strlen("is "),
                  topics[one.topic].advice);
    else
        error_set(error, ERROR_DIVERGED,
                  "the ranks made different calls: rank %d %s, but rank %d %s. All ranks must do "
                  "the same array operations, and printing an array is one",
                  first->rank, first->place, second->rank, second->place);
}
