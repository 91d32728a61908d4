#include "tools/cli/own_program.h"

#include <errno.h>
#include <string.h>

#include "sim/input/npy.h"
#include "sim/report/profile.h"
#include "sim/run/program/load.h"
#include "tools/cli/output.h"

static bool names_workload(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ".yaml") || g_str_has_suffix(lower, ".yml") ||
           g_str_has_suffix(lower, ".json");
}

static ScWorkloadFile *document_for(const char *path, GError **error)
{
    if (names_workload(path))
        return sc_workload_file_load(path, error);
    /* Named after the program, so that its folder anchors paths as a workload's would. */
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(cJSON) root = cJSON_CreateObject();
    sc_json_add_int(sc_json_add_object(root, "machine"), "sparsecores_per_chip", 1);
    sc_json_add_int(cJSON_GetObjectItem(root, "machine"), "devices_per_chip", 1);
    sc_json_add_text(root, "program", name);
    g_autofree char *text = sc_json_print(root);
    return sc_workload_file_parse(text, -1, path, error);
}

bool sc_cli_protect_program(const ScWorkload *workload, GError **error)
{
    if (workload->program.path == NULL ||
        !g_file_test(workload->program.path, G_FILE_TEST_IS_REGULAR))
        return true;
    /* A source that is wrong is reported when it is loaded in earnest. */
    g_autoptr(ScAssembly) assembly = sc_assembly_load(workload->program.path, NULL);
    for (int i = 0; assembly != NULL && sc_assembly_files(assembly)[i] != NULL; i++)
        if (!sc_output_protect(sc_assembly_files(assembly)[i], error))
            return false;
    return true;
}

ScWorkload *sc_cli_program_workload(ScInvocation *invocation, const ScProgramFlags *flags,
                                    GError **error)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_null_terminated(1, g_free, true);
    if (flags->machine != NULL)
        g_ptr_array_add(settings, g_strconcat("machine.preset=", flags->machine, NULL));
    for (char **define = flags->defines; define != NULL && *define != NULL; define++)
        g_ptr_array_add(settings, g_strconcat("program.constants.", *define,
                                              strchr(*define, '=') == NULL ? "=1" : "", NULL));
    for (char **setting = invocation->settings; setting != NULL && *setting != NULL; setting++)
        g_ptr_array_add(settings, g_strdup(*setting));
    g_autoptr(ScWorkloadFile) document = document_for(invocation->arguments[0], error);
    if (document == NULL)
        return NULL;
    g_autoptr(ScWorkload) workload =
        sc_workload_new(document, (const char *const *)settings->pdata, error);
    if (workload == NULL || !sc_invocation_use_workload(invocation, workload, error) ||
        !sc_cli_protect_program(workload, error))
        return NULL;
    return g_steal_pointer(&workload);
}

ScProgram *sc_cli_program(ScInvocation *invocation, const ScProgramFlags *flags, GError **error)
{
    g_autoptr(ScWorkload) workload = sc_cli_program_workload(invocation, flags, error);
    if (workload == NULL)
        return NULL;
    if (workload->program.path == NULL) {
        g_set_error(
            error, SC_ERROR, SC_STATUS_BAD_INPUT,
            "%s has no 'program' of its own\n  for its embedding kernels, see `scsim check` "
            "and `scsim run --profile`",
            workload->path);
        return NULL;
    }
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ScProgram *program = sc_own_program_load(workload, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        sc_invocation_warn(invocation, "%s", (char *)warnings->pdata[i]);
    return program;
}

static bool write_array(ScInvocation *invocation, const char *path, const ScArray *array,
                        GError **error)
{
    FILE *file = sc_output_open(invocation, path, error);
    if (file != NULL)
        sc_npy_write(file, array);
    return file != NULL;
}

static bool dump_array(const char *folder, const ScArray *array, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.npy", folder, array->name);
    FILE *file = fopen(path, "wb");
    if (file != NULL) {
        sc_npy_write(file, array);
        bool failed = ferror(file) != 0;
        if (fclose(file) == 0 && !failed)
            return true;
    }
    g_set_error(error, SC_ERROR, SC_STATUS_IO_ERROR, "cannot write %s.npy: %s", array->name,
                g_strerror(errno));
    return false;
}

bool sc_cli_own_program(ScInvocation *invocation, const ScResult *result, const char *folder,
                        GError **error)
{
    const ScOwnProgram *own = &result->workload->program;
    const char *staging = folder != NULL ? sc_output_folder(folder, error) : NULL;
    if (folder != NULL && staging == NULL)
        return false;
    for (guint i = 0; result->code.arrays != NULL && i < result->code.arrays->len; i++) {
        const ScArray *array = result->code.arrays->pdata[i];
        const ScOwnBuffer *buffer = own->buffers;
        while (strcmp(buffer->name, array->name) != 0)
            buffer++;
        if ((buffer->to != NULL && !write_array(invocation, buffer->to, array, error)) ||
            (staging != NULL && !dump_array(staging, array, error)))
            return false;
    }
    return true;
}

void sc_cli_profile(ScInvocation *invocation, const ScResult *result)
{
    g_autofree char *text = sc_report_profile_text(result);
    fputs(text, invocation->text);
    sc_report_profile_json(result, invocation->report);
}
