/* Meshes, specs, cuts, and the seating of ranks on synthetic machines. */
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

SERIAL_SUITE(CASE(test_meshes), CASE(test_specs), CASE(test_every_layout_prints_and_tiles))
