/* The collectives on each group of the mesh, whole and cut into small messages. */
#include "collectives/control.h"
#include "collectives/reduce.h"
#include "sharding/plan/plan.h"
#include "tests/support/suite.h"

#include <stdlib.h>

enum { MOST = 64, LONG = SMALL_ALL_REDUCE / 8 + 5 };

static void for_each_group(void (*check)(const Group *))
{
    Mesh mesh;
    Network network;
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(mesh_parse(&mesh, "x=*, y=*", size, &(Error){0}) &&
          network_open(&network, MPI_COMM_WORLD, &mesh));
    for (int chunked = 0; chunked < 2; chunked++)
        for (FactorSet factors = 0; factors <= mesh_all(&mesh); factors++) {
            network.message_limit = chunked ? 1000 : LONGEST_MESSAGE;
            Group group = network_group(&network, factors);
            check(&group);
        }
    network_close(&network);
}

static int rank_of(const Group *group, int member)
{
    return mesh_group_member(group->network->mesh, group->factors, group->network->rank, member);
}

/* Uneven, and sometimes empty. */
static int64_t part_size(int from, int to)
{
    return (from + 2 * to) % 3 * 700;
}

static void check_all_gather(const Group *group)
{
    static char all[MOST * 1400];
    int64_t sizes[MOST], at = 0, before = group->network->data.bytes;
    for (int m = 0; m < group->size; at += sizes[m++])
        memset(all + at, m == group->index ? rank_of(group, m) : -1,
               (size_t)(sizes[m] = part_size(m + 1, 0)));
    group_all_gather(group, all, sizes);
    CHECK(group->network->data.bytes - before <=
          max64(at, sizes[group->index] * (group->size - 1)));
    at = 0;
    for (int m = 0; m < group->size; at += sizes[m++])
        CHECK(sizes[m] == 0 ||
              (all[at] == rank_of(group, m) && all[at + sizes[m] - 1] == rank_of(group, m)));
}

static void check_all_to_all(const Group *group)
{
    static char out[MOST * 1400], in[MOST * 1400];
    int64_t out_sizes[MOST], in_sizes[MOST], at = 0, before = group->network->data.bytes;
    for (int m = 0; m < group->size; at += out_sizes[m++])
        memset(out + at, group->index - 2 * m,
               (size_t)(out_sizes[m] = part_size(group->index + 1, m)));
    group_swap_sizes(group, out_sizes, in_sizes);
    group_all_to_all(group, out, out_sizes, in, in_sizes);
    CHECK_INT(group->network->data.bytes - before, at - out_sizes[group->index]);
    at = 0;
    for (int m = 0; m < group->size; at += in_sizes[m++]) {
        CHECK_INT(in_sizes[m], part_size(m + 1, group->index));
        CHECK(in_sizes[m] == 0 ||
              (in[at] == (char)(m - 2 * group->index) && in[at + in_sizes[m] - 1] == in[at]));
    }
}

/* A float sum, whose bits depend on the order, paired with a count that wraps. */
static void add(void *user, char *const *into, char *const *from, int64_t count)
{
    (void)user;
    for (int64_t i = 0; i < count; i++) {
        ((double *)into[0])[i] += ((const double *)from[0])[i];
        ((uint8_t *)into[1])[i] += ((const uint8_t *)from[1])[i];
    }
}

static double sums[2][LONG], results[LONG];
static uint8_t counts[2][LONG], result_counts[LONG];
static _Alignas(16) char room[8 * SMALL_ALL_REDUCE];

static Partial partial_of(const Group *group, int which, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        sums[which][i] = 0.1 * (double)(i + 1) * (group->index + 1);
        counts[which][i] = 200;
    }
    return (Partial){2, {8, 1}, count, {(char *)sums[which], (char *)counts[which]}, add, NULL};
}

static bool is_total(const Group *group, int64_t i, double sum, uint8_t count)
{
    return CHECK_NEAR(sum, 0.05 * (double)(i + 1) * group->size * (group->size + 1), 1e-7) &&
           CHECK_INT(count, (uint8_t)(200 * group->size));
}

static void check_all_reduce(const Group *group)
{
    for (int64_t length = 3; length <= LONG; length += LONG - 3) {
        Partial partials[] = {partial_of(group, 0, 2), partial_of(group, 1, length)};
        int64_t before = group->network->data.messages;
        group_all_reduce(group, partials, 2, room);
        if (length == 3)
            CHECK(1 << (group->network->data.messages - before) < 2 * group->size);
        is_total(group, 1, sums[0][1], counts[0][1]);
        for (int64_t i = 0; i < length && is_total(group, i, sums[1][i], counts[1][i]); i++) {
        }
        memcpy(results, sums[1], sizeof results);
        group_broadcast(group, results, length * 8, group->size - 1);
        CHECK(!memcmp((char *)results, (char *)sums[1], (size_t)length * 8));
    }
}

static void check_reduce_scatter(const Group *group)
{
    const Mesh *mesh = group->network->mesh;
    Shape shape = {2, {2, 300}};
    Box whole = box_whole(&shape);
    for (DimSet dims = 1; dims <= 2; dims++) {
        Layout layout = {0};
        layout_spread(&layout, mesh, &shape, dims, group->factors, false);
        Partial partial = partial_of(group, 0, 600);
        Box own = layout_box(&layout, mesh, &shape, group->network->rank);
        int64_t before = group->network->data.bytes, at = 0;
        group_reduce_scatter(group, &partial, &whole, &layout, &shape,
                             (char *[]){(char *)results, (char *)result_counts}, room);
        CHECK_INT(group->network->data.bytes - before, 9 * (600 - box_count(&own)));
        for (int64_t i = own.start[0]; i < own.stop[0]; i++)
            for (int64_t j = own.start[1]; j < own.stop[1]; j++, at++)
                is_total(group, 300 * i + j, results[at], result_counts[at]);
    }
}

static void check_agreement(const Group *group)
{
    Network *network = group->network;
    Error error = {0};
    CHECK(control_agree(network, &error));
    if (network->rank >= network->mesh->size / 2)
        error_set(&error, ERROR_IO, "%d", network->rank);
    CHECK(!control_agree(network, &error));
    CHECK_INT(strtol(error.message, NULL, 10), network->mesh->size / 2);
}

#define ON_GROUPS(name)               \
    static void test_##name(void)     \
    {                                 \
        for_each_group(check_##name); \
    }
ON_GROUPS(all_gather)
ON_GROUPS(all_to_all)
ON_GROUPS(all_reduce)
ON_GROUPS(reduce_scatter)
ON_GROUPS(agreement)

MPI_SUITE(CASE(test_all_gather), CASE(test_all_to_all), CASE(test_all_reduce),
          CASE(test_reduce_scatter), CASE(test_agreement))
