/* Ranks' locations, and machine files. */
#include "sharding/machine/locations.h"
#include "tests/support/suite.h"

#include <string.h>

static Error error;

static const char *arranged(RankLocation *locations, int count, Arena *arena)
{
    Machine machine = machine_default(count);
    Mesh mesh;
    char name[64];
    Text text = {.arena = arena};
    locations_arrange(locations, count, &machine);
    locations_default_mesh(&machine, count, name, sizeof name);
    CHECK(mesh_parse(&mesh, name, count, &error));
    text_add(&text, "%s\n", name);
    locations_print(locations, count, &mesh, &text);
    return text.data;
}

static void test_round_robin_ranks_are_ordered_by_hardware(void)
{
    RankLocation locations[16];
    Arena arena = {0};
    for (int rank = 0; rank < 16; rank++) {
        int numa = rank / 2 % 2, core = numa * 4 + rank / 4;
        locations[rank] = (RankLocation){rank, rank % 2, numa, numa, core, core, 1, 8};
    }
    const char *picture = arranged(locations, 16, &arena);
    CHECK_CONTAINS(picture, "node=2, numa=2, core=4\n");
    CHECK(!strstr(picture, "warning"));
    for (int i = 0; i < 16; i++)
        CHECK(locations[i].node == i / 8 && locations[i].first_core == i % 8);
    arena_free(&arena);
}

static void test_irregular_unbound_and_crowded_jobs(void)
{
    RankLocation locations[7];
    Arena arena = {0};
    for (int rank = 0; rank < 7; rank++)
        locations[rank] = (RankLocation){rank, rank < 4 ? 0 : 4, 0, 0, rank % 4, rank % 4, 1, 4};
    CHECK_CONTAINS(arranged(locations, 7, &arena), "node=1, numa=1, core=7\n");
    for (int rank = 0; rank < 6; rank++)
        locations[rank] =
            (RankLocation){rank, rank / 3 * 3, 0, rank % 3 == 2, rank % 3, rank % 3, 1, 4};
    CHECK_CONTAINS(arranged(locations, 6, &arena), "node=2, numa=1, core=3\n");
    for (int rank = 0; rank < 6; rank++)
        locations[rank] = (RankLocation){rank, 0, -1, -1, 0, 3, 4, 4};
    CHECK_CONTAINS(arranged(locations, 6, &arena), "6 ranks share cores");
    CHECK_CONTAINS(arranged(locations, 2, &arena), "2 ranks are not bound to one NUMA domain");
    CHECK_NEAR(locations_core_share(locations, 2, 1), 2, 0);
    locations[0] = (RankLocation){0, 0, 0, 0, 0, 0, 1, 64};
    CHECK_CONTAINS(arranged(locations, 1, &arena), "bound to 1 of 64 cores");
    arena_free(&arena);
}

static void test_machine_files(void)
{
    Arena arena = {0};
    Machine machine = machine_default(8), read = {0};
    Text text = {.arena = &arena};
    machine_print(&machine, &text);
    error = (Error){0};
    CHECK(machine_parse(&read, text.data, &error));
    CHECK_NEAR(read.latency[BETWEEN_NODES], machine.latency[BETWEEN_NODES], 1e-12);
    CHECK(
        machine_parse(&read, "\xef\xbb\xbf# note\r\n\r\n\tflops=2e9 \r\nnode_latency = 1", &error));
    CHECK(read.flops == 2e9 && read.latency[WITHIN_NODE] == 1);
    CHECK(!machine_parse(&read, "flops = 2,5e9", &error));
    CHECK_CONTAINS(error.message, "flops = 2,5e9");
    CHECK(!machine_parse(&read, "flop = 1", &error));

    Mesh mesh;
    machine.numa_ranks = 2;
    machine.node_ranks = 4;
    mesh_parse(&mesh, "x=8", 8, &error);
    for (int factor = 0; factor < 3; factor++)
        CHECK_INT(machine_distance(&machine, &mesh, 1U << factor), BETWEEN_NODES - factor);
    arena_free(&arena);
}

SERIAL_SUITE(CASE(test_round_robin_ranks_are_ordered_by_hardware),
             CASE(test_irregular_unbound_and_crowded_jobs), CASE(test_machine_files))
