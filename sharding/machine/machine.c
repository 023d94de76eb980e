#include "sharding/machine/machine.h"

#include "ops/base/arithmetic.h"

#include <stdlib.h>

static const struct {
    const char *name, *unit;
    size_t offset;
} constants[] = {
    {"numa_latency", "seconds", offsetof(Machine, latency[WITHIN_NUMA])},
    {"numa_bandwidth", "bytes a second", offsetof(Machine, bandwidth[WITHIN_NUMA])},
    {"node_latency", "seconds", offsetof(Machine, latency[WITHIN_NODE])},
    {"node_bandwidth", "bytes a second", offsetof(Machine, bandwidth[WITHIN_NODE])},
    {"network_latency", "seconds", offsetof(Machine, latency[BETWEEN_NODES])},
    {"network_bandwidth", "bytes a second", offsetof(Machine, bandwidth[BETWEEN_NODES])},
    {"flops", "a second, for one core", offsetof(Machine, flops)},
    {"memory_bandwidth", "bytes a second", offsetof(Machine, memory_bandwidth)},
    {"core_cache", "bytes", offsetof(Machine, core_cache)},
    {"shared_cache", "bytes for each core", offsetof(Machine, shared_cache)}};

Machine machine_default(int ranks)
{
    return (Machine){.numa_ranks = ranks,
                     .node_ranks = ranks,
                     .latency = {0.7e-6, 1.2e-6, 3e-6},
                     .bandwidth = {4e9, 2.5e9, 1e9},
                     .flops = 40e9,
                     .memory_bandwidth = 12e9,
                     .core_cache = 512 << 10,
                     .shared_cache = 4 << 20};
}

Distance machine_distance(const Machine *machine, const Mesh *mesh, FactorSet factors)
{
    if (!factors)
        return WITHIN_NUMA;
    const MeshFactor *major = &mesh->factors[__builtin_ctz(factors)];
    int span = major->size * major->stride;
    return machine->numa_ranks % span == 0   ? WITHIN_NUMA
           : machine->node_ranks % span == 0 ? WITHIN_NODE
                                             : BETWEEN_NODES;
}

void machine_print(const Machine *machine, Text *text)
{
    for (int c = 0; c < COUNT_OF(constants); c++)
        text_add(text, "%-17s = %-11.6g # %s\n", constants[c].name,
                 *(const double *)((const char *)machine + constants[c].offset), constants[c].unit);
}

bool machine_parse(Machine *machine, const char *text, Error *error)
{
    text += strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    for (text = after_spaces(text); *text; text = after_spaces(text + strcspn(text, "\r\n"))) {
        if (*text == '#')
            continue;
        int length = name_length(text), c = 0,
            line = (int)min64(80, (int64_t)strcspn(text, "\r\n"));
        while (c < COUNT_OF(constants) && ((int)strlen(constants[c].name) != length ||
                                           strncmp(constants[c].name, text, (size_t)length) != 0))
            c++;
        if (c == COUNT_OF(constants))
            return error_set(error, ERROR_VALUE, "machine file: unknown name in \"%.*s\"", line,
                             text);
        const char *equals = after_spaces(text + length);
        char *end = (char *)equals;
        double number = *equals == '=' ? strtod(equals + 1, &end) : 0;
        if (!(number > 0 && number < 1e18) || !strchr("#\r\n", end[strspn(end, " \t")]))
            return error_set(error, ERROR_VALUE,
                             "machine file: expected \"name = positive number\" in \"%.*s\"", line,
                             text);
        *(double *)((char *)machine + constants[c].offset) = number;
    }
    return true;
}
