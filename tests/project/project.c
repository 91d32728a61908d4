/* The source's layers, and the reference material that is generated from it. */
#include <string.h>

#include "tests/support/support.h"

/* Each may include only itself and those before it. A file is in the last one that it starts with.
 */
static const char *const layers[] = {"sim/base/",
                                     "isa/",
                                     "config/",
                                     "sim/input/",
                                     "sim/machine/",
                                     "sim/machine/memory/",
                                     "sim/machine/tensorcore/",
                                     "sim/machine/ici/",
                                     "sim/machine/core/",
                                     "sim/machine/chip/",
                                     "sim/machine/stream/",
                                     "sim/machine/system/",
                                     "sim/host/",
                                     "sim/feed/",
                                     "sim/compile/",
                                     "sim/dense/",
                                     "sim/verify/",
                                     "sim/run/",
                                     "sim/debug/",
                                     "sim/explore/",
                                     "sim/report/",
                                     "sim/api/",
                                     "tools/"};

static int layer_of(const char *path)
{
    int layer = (int)G_N_ELEMENTS(layers) - 1;
    while (layer >= 0 && !g_str_has_prefix(path, layers[layer]))
        layer--;
    return layer;
}

/* The manual's generator and the benchmark are not installed, and may see more than the command. */
static bool may_include(const char *file, const char *header)
{
    if (g_str_has_prefix(file, "tools/cli/") && !g_str_has_prefix(header, "tools/cli/"))
        return g_str_equal(header, "sim/api/scsim.h");
    if (strchr(header, '/') == NULL) /* the installed headers, which lie side by side */
        return g_str_has_prefix(file, "sim/api/scsim");
    return layer_of(header) >= 0 && layer_of(header) <= layer_of(file);
}

START_TEST(the_rule_of_layers_can_fail)
{
    ck_assert(may_include("sim/run/run.c", "sim/host/stacks.h"));
    ck_assert(!may_include("sim/host/stacks.c", "sim/run/run.h"));
    ck_assert(!may_include("tools/cli/run.c", "sim/machine/memory/hbm.h"));
    ck_assert(!may_include("tools/cli/main.c", "sim/api/call.h"));
    ck_assert(!may_include("sim/machine/memory/hbm.c", "sim/machine/core/unit.h"));
    ck_assert(!may_include("config/node.c", "node.h"));
    ck_assert(!may_include("sim/unlisted/new.c", "config/node.h"));
}

START_TEST(layers_include_only_earlier_ones)
{
    TestRun run = test_shell("cd '%s' && grep -rE --include='*.[ch]' '^ *# *include *\"' "
                             "isa config sim tools",
                             test_source_path(""));
    g_auto(GStrv) lines = g_strsplit(run.out, "\n", -1);
    ck_assert_uint_gt(g_strv_length(lines), 100);
    g_autoptr(GString) wrong = g_string_new(NULL);
    for (char **line = lines; **line != '\0'; line++) {
        g_auto(GStrv) parts = g_strsplit_set(*line, ":\"", 4);
        if (!may_include(parts[0], parts[2]))
            g_string_append_printf(wrong, "\n%s includes %s", parts[0], parts[2]);
    }
    ck_assert_msg(wrong->len == 0, "against the layers:%.3000s", wrong->str);
}

START_TEST(no_header_includes_itself_through_others)
{
    assert_exit(
        test_shell("cd '%s' && grep -rE --include='*.h' '^#include \"' isa config sim tools | "
                   "sed 's/:#include//; s/\"//g' | tsort",
                   test_source_path("")),
        0, "");
}

START_TEST(the_library_never_prints_or_exits)
{
    TestRun run =
        test_shell("nm -uA '%s' | grep -wE 'stdout|stderr|_?exit|printf|puts|perror|g_print(err)?'",
                   test_build_path("libscsim-core.a"));
    ck_assert_str_eq(run.err, "");
    ck_assert_str_eq(run.out, "");
}

START_TEST(reference_pages_are_current)
{
    TestRun run =
        test_shell("cp -r '%1$s' docs && '%2$s' docs docs && diff -r '%1$s' docs",
                   test_source_path("docs"), test_build_path("tools/manual/scsim-manual"));
    ck_assert_msg(run.exit_code == 0, "run `ninja -C build docs`\n%.1000s%.1000s", run.err,
                  run.out);
}

static void make(const char *kind)
{
    assert_exit(
        test_shell("'%s' %s > %s", test_build_path("tools/manual/scsim-manual"), kind, kind), 0,
        "");
}

START_TEST(the_man_page_is_clean_roff)
{
    if (test_shell("command -v groff").exit_code != 0) {
        test_skip("groff is not installed");
        return;
    }
    make("man");
    TestRun run = test_shell("groff -man -ww -Tascii -P-cbou man");
    ck_assert_str_eq(run.err, "");
    assert_contains(run.out, "--timing-only");
    assert_contains(run.out, "tables.*.optimizer.beta1");
}

static const struct {
    const char *words, *offered;
} completions[] = {
    {"mach", "machines"},
    {"run w.yaml --timing-o", "--timing-only"},
    {"probe gem", "gemm"},
    {"probe hbm --row", "--row-bytes"},
    {"run --set machine.chi", "machine.chips="},
    {"check --set 'tables.*.wid'", "tables.*.width="},
    {"machines v6", "v6e"},
    {"run work", ""}, /* which leaves file names to bash */
};

START_TEST(bash_completes)
{
    make("completion");
    g_autofree char *script = g_strdup_printf(
        ". ./completion; COMP_WORDS=(scsim %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
        "_scsim; printf %%s \"${COMPREPLY[*]}\"",
        completions[_i].words);
    TestRun run = test_shell("bash %s", test_write("try", script));
    ck_assert_str_eq(run.err, "");
    ck_assert_str_eq(run.out, completions[_i].offered);
}

/* PyYAML reads 1e-8 as text, so it is taught YAML 1.2's numbers. */
static const char *const validator =
    "import json, re, sys, jsonschema, yaml\n"
    "yaml.SafeLoader.add_implicit_resolver('tag:yaml.org,2002:float',\n"
    "    re.compile(r'^[-+]?[0-9.]+[eE][-+]?[0-9]+$'), list('-+0123456789.'))\n"
    "schema = json.load(open('schema'))\n"
    "jsonschema.Draft7Validator.check_schema(schema)\n"
    "for path in sys.argv[1:]:\n"
    "    if not jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(open(path))):\n"
    "        print(path)\n";

START_TEST(the_json_schema_accepts_the_examples_and_not_mistakes)
{
    if (test_shell("/usr/bin/python3 -c 'import jsonschema, yaml'").exit_code != 0) {
        test_skip("python3-jsonschema or python3-yaml is not installed");
        return;
    }
    make("schema");
    test_write("a.yaml", "tables: [{name: t, vocab: 1, widht: 8}]");
    test_write("b.yaml", "machine: {chips: 0}");
    test_write("c.yaml", "machine: v5e");
    test_write("d.yaml", "tables: [{name: t, width: 8}]");
    test_write("e.yaml",
               "{machine: v6e, stacking: off, minibatching: off, max_ids_per_partition: auto,"
               " tables: {t: {vocab: 1, width: 1, optimizer: adam}}, x-note: 1}");
    TestRun run = test_shell("find '%s' -name '*.yaml' -exec /usr/bin/python3 %s ?.yaml {} +",
                             test_source_path("workloads"), test_write("validate.py", validator));
    assert_exit(run, 0, "");
    ck_assert_str_eq(run.out, "a.yaml\nb.yaml\nc.yaml\nd.yaml\n");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("project");
    TCase *source = test_case(suite, "layers");
    tcase_add_test(source, the_rule_of_layers_can_fail);
    tcase_add_test(source, layers_include_only_earlier_ones);
    tcase_add_test(source, no_header_includes_itself_through_others);
    tcase_add_test(source, the_library_never_prints_or_exits);
    TCase *generated = test_case(suite, "generated");
    tcase_add_test(generated, reference_pages_are_current);
    tcase_add_test(generated, the_man_page_is_clean_roff);
    tcase_add_loop_test(generated, bash_completes, 0, G_N_ELEMENTS(completions));
    tcase_add_test(generated, the_json_schema_accepts_the_examples_and_not_mistakes);
    return suite;
}
