/* Meshes, specs, cuts, and the seating of ranks on synthetic machines. */
#include "sharding/machine/locations.h"
#include "sharding/layout/spec.h"
#include "tests/support/suite.h"

static Error error;

static const char *read_mesh(const char *text, int ranks)
{
    static Mesh mesh;
    error = (Error){0};
    return mesh_parse(&mesh, text, ranks, &error) ? mesh.text : error.message;
}

static void test_meshes(void)
{
    CHECK_TEXT(read_mesh(" data = 2 ,model=* ", 12), "data=2, model=6");
    CHECK_TEXT(read_mesh("x=*, y=*", 12), "x=3, y=4");
    CHECK_TEXT(read_mesh("x=*,y=*,z=*", 64), "x=4, y=4, z=4");
    CHECK_TEXT(read_mesh("x=*, y=*", 7), "x=7, y=1");
    CHECK_CONTAINS(read_mesh("x=2, y=3", 4), "needs 6 ranks, but the job has 4");
    CHECK_CONTAINS(read_mesh("x=3, y=*", 4), "a multiple of 3 ranks");
    CHECK_CONTAINS(read_mesh("x=2, x=2", 4), "repeated");
    CHECK_CONTAINS(read_mesh("x=0", 4), "whole number from 1");
    CHECK_CONTAINS(read_mesh("x=99999999999999999999", 4), "whole number from 1");
    CHECK_CONTAINS(read_mesh("x=2 y=2", 4), "expected a comma");
    CHECK_CONTAINS(read_mesh("2x2", 4), "expected an axis");
    CHECK_CONTAINS(read_mesh("a=1,b=1,c=1,d=1,e=1,f=1,g=1,h=1,i=1", 1), "at most 8 axes");
}

static void test_specs(void)
{
    static const char *const cases[][2] = {{" y * x ", "y*x, -"},
                                           {"-,x", "-, x"},
                                           {"", "-, -"},
                                           {"y/2, y%2", "y/2, y%2"},
                                           {"y/2%2*x, y/4", "y/2%2*x, y/4"},
                                           {"x, z", "unknown axis \"z\""},
                                           {"x, x", "axis \"x\" is repeated"},
                                           {"one, one", "axis \"one\" is repeated"},
                                           {"y, y%2", "repeated"},
                                           {"y/3", "no such part"},
                                           {"y/0", "no such part"},
                                           {"x, y, -", "more entries"},
                                           {"x y", "expected a comma"},
                                           {"x*", "expected an axis name"},
                                           {",x", "expected an axis name"}};
    Mesh mesh;
    Arena arena = {0};
    mesh_parse(&mesh, "x=2, one=1, y=12", 24, &error);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Spec spec;
        Text text = {.arena = &arena};
        error = (Error){0};
        if (spec_parse(&spec, cases[i][0], &mesh, 2, NULL, &error))
            layout_print(&spec.layout, &mesh, 2, &text);
        CHECK_CONTAINS(text.data ? text.data : error.message, cases[i][1]);
    }
    arena_free(&arena);
}

/* Layout `code` gives each factor, in a rotated order, to dimension 0, 1 or none. */
static Layout numbered_layout(const Mesh *mesh, int code)
{
    Layout layout = {0};
    for (int i = 0, rest = code / mesh->factor_count; i < mesh->factor_count; i++, rest /= 3)
        if (rest % 3 < 2)
            layout_split(&layout, rest % 3, (i + code) % mesh->factor_count);
    return layout;
}

static void test_every_layout_prints_and_tiles(void)
{
    Mesh mesh;
    Arena arena = {0};
    mesh_parse(&mesh, "x=2, y=12", 24, &error);
    Shape shape = {2, {5, 29}};
    for (int code = 0; code < 4 * 81; code++) {
        Layout layout = numbered_layout(&mesh, code);
        Text text = {.arena = &arena};
        Spec spec;
        layout_print(&layout, &mesh, 2, &text);
        CHECK_THAT(spec_parse(&spec, text.data, &mesh, 2, NULL, &error) &&
                       layout_equal(&spec.layout, &layout),
                   "%s", text.data);

        int64_t held = 0;
        int64_t longest = 0;
        Layout coarser = layout;
        coarser.count -= layout.count > 0;
        for (int rank = 0; rank < mesh.size; rank++) {
            Box box = layout_box(&layout, &mesh, &shape, rank),
                outer = layout_box(&coarser, &mesh, &shape, rank);
            held += box_count(&box);
            CHECK(box_contains(&outer, &box));
            longest = max64(longest, box_extent(&box, 1));
        }
        CHECK_INT(layout_largest(&layout, &mesh, &shape).extent[1], longest);
        CHECK_INT(held, shape_count(&shape) * mesh.size /
                            mesh_group_size(&mesh, layout_factors(&layout)));
    }
    arena_free(&arena);
}

static const char *seated(Seat *seats, int count, Arena *arena)
{
    Machine machine = machine_default(count);
    Mesh mesh;
    char name[64];
    Text text = {.arena = arena};
    seats_arrange(seats, count, &machine);
    seats_default_mesh(&machine, count, name, sizeof name);
    CHECK(mesh_parse(&mesh, name, count, &error));
    text_add(&text, "%s\n", name);
    seats_print(seats, count, &mesh, &text);
    return text.data;
}

static void test_round_robin_ranks_are_seated_by_hardware(void)
{
    Seat seats[16];
    Arena arena = {0};
    for (int rank = 0; rank < 16; rank++) {
        int numa = rank / 2 % 2, core = numa * 4 + rank / 4;
        seats[rank] = (Seat){rank, rank % 2, numa, numa, core, core, 1, 8};
    }
    const char *picture = seated(seats, 16, &arena);
    CHECK_CONTAINS(picture, "node=2, numa=2, core=4\n");
    CHECK(!strstr(picture, "warning"));
    for (int i = 0; i < 16; i++)
        CHECK(seats[i].node == i / 8 && seats[i].first_core == i % 8);
    arena_free(&arena);
}

static void test_irregular_unbound_and_crowded_jobs(void)
{
    Seat seats[7];
    Arena arena = {0};
    for (int rank = 0; rank < 7; rank++)
        seats[rank] = (Seat){rank, rank < 4 ? 0 : 4, 0, 0, rank % 4, rank % 4, 1, 4};
    CHECK_CONTAINS(seated(seats, 7, &arena), "node=1, numa=1, core=7\n");
    for (int rank = 0; rank < 6; rank++)
        seats[rank] = (Seat){rank, rank / 3 * 3, 0, rank % 3 == 2, rank % 3, rank % 3, 1, 4};
    CHECK_CONTAINS(seated(seats, 6, &arena), "node=2, numa=1, core=3\n");
    for (int rank = 0; rank < 6; rank++)
        seats[rank] = (Seat){rank, 0, -1, -1, 0, 3, 4, 4};
    CHECK_CONTAINS(seated(seats, 6, &arena), "6 ranks share cores");
    CHECK_CONTAINS(seated(seats, 2, &arena), "2 ranks are not bound to one NUMA domain");
    CHECK_NEAR(seat_share(seats, 2, 1), 2, 0);
    seats[0] = (Seat){0, 0, 0, 0, 0, 0, 1, 64};
    CHECK_CONTAINS(seated(seats, 1, &arena), "bound to 1 of 64 cores");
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

SERIAL_SUITE(CASE(test_meshes), CASE(test_specs), CASE(test_every_layout_prints_and_tiles),
             CASE(test_round_robin_ranks_are_seated_by_hardware),
             CASE(test_irregular_unbound_and_crowded_jobs), CASE(test_machine_files))
