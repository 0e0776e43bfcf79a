/* Shortening C++ names and fitting them into a column. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/shorten.h"
#include "export/text_labels.h"

static void boilerplate_goes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"saxpy(int, float, float const*, float*)", "saxpy"},
        {"flash::forward(flash::Params)", "flash::forward"},
        {"void at::native::(anonymous namespace)::norm<c10::Half, std::array<char*, 2ul> >(int)",
         "norm<Half, array<char*, 2>>"},
        {"std::enable_if<!(false), void>::type gemv<(int)128, (Mode)-1, true>(Params<float>)", "gemv<128, -1, true>"},
        {"void cub::CUB_200700_900_NS::Scan<cub::Policy<int>::Policy900>(int*)", "cub::Scan<Policy<int>::Policy900>"},
        {"void each<4, at::Gelu(at::Iterator&)::{lambda()#2}::operator()() const::{lambda(c10::Half, int)#1}>(int)",
         "each<4, Gelu{Half, int}>"},
        {"void run<main::{lambda()#1}>(main::{lambda()#1})", "run<main>"},
        {"void apply<void (*)(int)>(void (*)(int))", "apply<void (*)(int)>"},
        {"triton_poi_fused_add_0", "triton_poi_fused_add_0"},
        {"not a function (at all)", "not a function (at all)"},
        {"", ""},
    };
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++) {
        char out[256];
        assert_int_equal(wsg_shorten_symbol(out, cases[i][0], strlen(cases[i][0])), strlen(cases[i][1]));
        assert_string_equal(out, cases[i][1]);
    }
}

static size_t random_name(uint64_t *seed, char *out)
{
    static const char *const pieces[] = {"<",  ">",    "(", ")",  "{",         "}",    "::",           " ", "1u",
                                         "at", "name", "é", "名", "::{lambda", ")#1}", "::operator()", "/", "\xff"};
    size_t length = 0;
    for (uint64_t count = next_random(seed) % 40; count > 0; count--)
        length += (size_t)sprintf(out + length, "%s", pieces[next_random(seed) % WSG_COUNT_OF(pieces)]);
    return length + (size_t)sprintf(out + length, "()");
}

static void nonsense_never_grows_or_vanishes(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        char name[512];
        size_t length = random_name(&seed, name);
        char *out = malloc(length + 1);
        assert_in_range(wsg_shorten_symbol(out, name, length), 1, length);
        free(out);
    }
}

static struct wsg_labels fit_all(struct wsg_table *table, size_t width)
{
    struct wsg_labels labels;
    assert_int_equal(wsg_labels_init(&labels, table, 0, table->rows, false), 0);
    assert_int_equal(wsg_labels_fit(&labels, width), 0);
    return labels;
}

static void add_name(struct wsg_table *table, const char *name)
{
    struct wsg_cell *row = wsg_table_add_row(table);
    *row = wsg_cell_copy(table, name);
}

static const struct wsg_column symbol = {.name = "name", .type = WSG_TYPE_SYMBOL};

static void labels_show_what_differs(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"void elementwise_kernel<128, 2, kernel_impl_nocast<BinaryFunctor<float, float, MulFunctor<float> > > >(int)",
         "MulFunctor"},
        {"void elementwise_kernel<128, 2, kernel_impl_nocast<BinaryFunctor<float, float, DivFunctor<float> > > >(int)",
         "DivFunctor"},
        {"sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute_kernel", "128"},
        {"sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x256x64_warpgroupsize1x1x1_execute_kernel", "256"},
        {"scale(float*)", "float"},
        {"scale(double*)", "double"},
    };
    struct wsg_table table = {.columns = &symbol, .column_count = 1};
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++)
        add_name(&table, cases[i][0]);
    struct wsg_labels labels = fit_all(&table, 36);
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++)
        assert_non_null(strstr(labels.rows[i].text, cases[i][1]));
    wsg_labels_free(&labels);
    wsg_table_free(&table);
}

static void labels_fit_and_differ_at_any_width(void **state)
{
    (void)state;
    static const struct wsg_column path = {.name = "path", .type = WSG_TYPE_PATH};
    uint64_t seed = 2;
    for (size_t width = 8; width < 60; width++) {
        struct wsg_table table = {.columns = width % 2 ? &symbol : &path, .column_count = 1};
        for (int i = 0; i < 100; i++) {
            char name[1024];
            uint64_t family = next_random(&seed) % 5;
            size_t length = random_name(&family, name);
            length += (size_t)sprintf(name + length, "%d", i);
            random_name(&seed, name + length);
            add_name(&table, name);
        }
        struct wsg_labels labels = fit_all(&table, width);
        for (size_t i = 0; i < labels.count; i++) {
            assert_in_range(wsg_text_width(labels.rows[i].text), 1, width);
            for (size_t j = 0; j < i; j++)
                assert_string_not_equal(labels.rows[i].text, labels.rows[j].text);
        }
        wsg_labels_free(&labels);
        wsg_table_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boilerplate_goes),
        cmocka_unit_test(nonsense_never_grows_or_vanishes),
        cmocka_unit_test(labels_show_what_differs),
        cmocka_unit_test(labels_fit_and_differ_at_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
