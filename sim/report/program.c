/* A program's size and buffers. */
#include "sim/base/text.h"
#include "sim/report/grid.h"
#include "sim/report/profile.h"

static const char *const spaces[] = {"spmem", "smem", "hbm"};

void sc_report_program_json(const ScProgram *program, cJSON *report)
{
    cJSON *object = sc_json_add_object(report, "program");
    sc_json_add_int(object, "instructions", program->length);
    sc_json_add_int(object, "spmem_bytes", (int64_t)program->spmem_bytes);
    sc_json_add_int(object, "smem_bytes", (int64_t)program->smem_bytes);
    cJSON *buffers = sc_json_add_array(object, "buffers");
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        cJSON *item = sc_json_add_object(buffers, NULL);
        sc_json_add_text(item, "name", buffer->name);
        sc_json_add_text(item, "space", spaces[buffer->space]);
        sc_json_add_int(item, "address", (int64_t)buffer->address);
        sc_json_add_int(item, "bytes", (int64_t)buffer->bytes);
    }
}

char *sc_report_program_text(const ScProgram *program, const ScWorkload *workload)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s: %s instructions; %s of %s B of SPMEM on each tile\n",
                    workload->program.path, sc_grouped(program->length).text,
                    sc_grouped((int64_t)program->spmem_bytes).text,
                    sc_grouped(workload->machine.spmem_bytes).text);
    g_autoptr(ScGrid) grid = sc_grid_new("buffer|memory|>address|>bytes|declared at");
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const ScBuffer *buffer = &program->buffers[i];
        sc_grid_add(grid, "%s", buffer->name);
        sc_grid_add(grid, "%s", spaces[buffer->space]);
        sc_grid_add(grid, "%s",
                    buffer->space == SC_SPACE_HBM ? "" : sc_grouped((int64_t)buffer->address).text);
        sc_grid_add(grid, "%s", sc_grouped((int64_t)buffer->bytes).text);
        sc_grid_add(grid, "%s:%u", buffer->source.file, buffer->source.line);
    }
    if (program->buffer_count > 0) {
        g_string_append_c(out, '\n');
        sc_grid_append_text(grid, out, 2);
    }
    return g_string_free(out, false);
}
