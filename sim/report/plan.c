/* The memory plan: whether it fits, how far it can grow, and what takes the room. */
#include "sim/report/parts.h"

enum { FEATURES_ON_SCREEN = 6 };

void sc_report_title(ScDocument *document, const ScWorkload *workload)
{
    const ScMachineConfig *machine = &workload->machine;
    const char *job = workload->mode == SC_MODE_TRAIN ? "training" : "inference";
    sc_document_title(document, "%s: %s on %s %s chip%s (%s)", workload->path,
                      workload->table_count == 0 ? "a program" : job,
                      sc_grouped(machine->chips).text, machine->preset,
                      machine->chips == 1 ? "" : "s",
                      sc_count_text(sc_machine_cores(machine), "SparseCore").text);
}

void sc_report_batch(ScDocument *document, const ScStacks *stacks)
{
    const ScWorkload *workload = stacks->workload;
    int64_t per_chip = workload->batch_size / workload->machine.chips;
    const struct {
        const char *key, *words;
        int64_t samples;
    } shares[] = {
        {"global", "global", workload->batch_size},
        {"per_host", "per host",
         per_chip * MIN(workload->host.chips_per_host, workload->machine.chips)},
        {"per_chip", "per chip", per_chip},
        {"per_device", "per device", stacks->samples_per_core * stacks->cores_per_device},
        {"per_core", "per SparseCore", stacks->samples_per_core},
    };
    cJSON *json = sc_json_add_object(sc_document_data(document), "batch");
    sc_document_finding(document, "Batch", "%s", "");
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        sc_json_add_int(json, shares[i].key, shares[i].samples);
        sc_document_append(document, "%s%s %s", i > 0 ? ", " : "",
                           sc_grouped(shares[i].samples).text, shares[i].words);
    }
}

static void add_features(ScDocument *document, const ScWorkload *workload,
                         const ScSourceCounts *counts)
{
    cJSON *json = sc_json_add_object(sc_document_data(document), "ids_per_sample");
    ScGrid *grid = sc_grid_new("feature|>IDs per sample|>most in a sample|>samples without IDs");
    sc_document_finding(document, "Features", "IDs per sample:");
    for (int i = 0; i < workload->feature_count; i++) {
        const char *name = workload->features[i].name;
        double mean = (double)counts[i].lookups / (double)MAX(counts[i].samples, 1);
        sc_json_add_real(json, name, mean);
        sc_grid_add(grid, "%s", name);
        sc_grid_add_value(grid, SC_AS_REAL, mean);
        sc_grid_add_count(grid, (int64_t)counts[i].longest_sample);
        sc_grid_add_count(grid, (int64_t)counts[i].empty_samples);
        if (i < FEATURES_ON_SCREEN)
            sc_document_append(document, "%s %s %.4g", i > 0 ? "," : "", name, mean);
    }
    if (workload->feature_count > FEATURES_ON_SCREEN)
        sc_document_append(document, "; --details lists all %d", workload->feature_count);
    sc_document_table(document, SC_IN_DETAILS, "features", "The IDs of each feature", grid);
}

void sc_report_data(ScDocument *document, const ScWorkload *workload, const ScSourceCounts *total,
                    const ScSourceCounts *by_feature)
{
    const struct {
        uint64_t count;
        const char *noun, *remark;
    } remarks[] = {
        {total->empty_samples, "sample", "without IDs"},
        {total->padding_ids, "padding ID", "left out"},
        {total->out_of_range_ids, "ID", "dropped as out of range"},
        {total->wrapped_ids, "ID", "wrapped into their tables (out_of_range: mod)"},
        {total->cut_ids, "ID", "cut off sequences that were too long"},
    };
    sc_json_add_int(sc_document_data(document), "wrapped_ids", (int64_t)total->wrapped_ids);
    sc_json_add_int(sc_document_data(document), "cut_ids", (int64_t)total->cut_ids);
    sc_document_finding(document, "Data", "%s in %s",
                        sc_count_text((int64_t)total->lookups, "ID").text,
                        sc_count_text((int64_t)total->samples, "sample").text);
    for (size_t i = 0; i < G_N_ELEMENTS(remarks); i++)
        if (remarks[i].count > 0)
            sc_document_append(document, "; %s %s",
                               sc_count_text((int64_t)remarks[i].count, remarks[i].noun).text,
                               remarks[i].remark);
    if (by_feature != NULL)
        add_features(document, workload, by_feature);
}

void sc_grid_add_stack(ScGrid *grid, const ScStacks *stacks, int stack)
{
    g_autofree char *title = sc_stack_title(stacks, stack);
    sc_grid_add(grid, "%s", title);
}

void sc_report_members(ScDocument *document, const ScStacks *stacks)
{
    ScGrid *grid = sc_document_table(document, SC_EVERYWHERE, "members",
                                     "Tables that are stacked together, and so share their limits",
                                     sc_grid_new("stack|tables"));
    for (int i = 0; i < stacks->count; i++) {
        if (stacks->stacks[i].table_count == 1)
            continue;
        g_autofree char *members = sc_stack_members(stacks, i);
        sc_grid_add_stack(grid, stacks, i);
        sc_grid_add(grid, "%s", members);
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < stacks->workload->table_count; i++) {
        const ScTable *table = &stacks->workload->tables[i];
        if (table->placement == SC_PLACEMENT_TENSORCORE)
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", table->name);
    }
    if (names->len > 0) {
        sc_grid_add(grid, "on the TensorCore");
        sc_grid_add(grid, "%s", names->str);
    }
}

static double spmem_bytes(const ScStackPlan *plan)
{
    return (double)(plan->spmem.fixed_bytes + plan->spmem.limit_bytes);
}

/* The stack that takes most SPMEM. There must be one. */
static int fullest_stack(const ScPlan *plan)
{
    int fullest = 0;
    for (int i = 1; i < plan->stacks->count; i++)
        if (spmem_bytes(&plan->stack_plans[i]) > spmem_bytes(&plan->stack_plans[fullest]))
            fullest = i;
    return fullest;
}

void sc_report_fit(ScDocument *document, const ScResult *result)
{
    const ScPlan *plan = result->plan;
    sc_document_answer(document, "Fits", "%s", plan->status == SC_STATUS_OK ? "yes" : "NO");
    sc_document_alarm(document, plan->status != SC_STATUS_OK);
    if (plan->status != SC_STATUS_OK)
        sc_document_append(document, "%s is too small. The job needs ",
                           plan->status == SC_STATUS_HBM_OVERFLOW ? "HBM" : "SPMEM");
    if (plan->stacks->count > 0) {
        const ScStackPlan *fullest = &plan->stack_plans[fullest_stack(plan)];
        sc_document_append(document, "SPMEM %s of %s per tile, ",
                           sc_bytes_text(spmem_bytes(fullest)).text,
                           sc_bytes_text((double)fullest->spmem.capacity_bytes).text);
    }
    sc_document_append(document, "HBM %s of %s per chip",
                       sc_bytes_text((double)plan->hbm.total_bytes).text,
                       sc_bytes_text((double)plan->hbm.capacity_bytes).text);
}

static void add_hbm(ScDocument *document, const ScHbmUse *hbm, ScWhere where)
{
    g_autofree char *padding = g_strdup_printf("%s of this is padding in tables and slots",
                                               sc_bytes_text((double)hbm->padding_bytes).text);
    const struct {
        const char *name, *meaning;
        uint64_t bytes;
    } parts[] = {
        {"tables", "this chip's shards of the tables", hbm->table_bytes},
        {"slots", "the optimizers' state", hbm->slot_bytes},
        {"replicated", "tables on the TensorCore, with their slots", hbm->replicated_bytes},
        {"stack", "buffers for exchanges between cores, sized from the limits", hbm->stack_bytes},
        {"inputs", "batches that the host has sent ahead", hbm->input_bytes},
        {"activations", "activations and gradients of the steps under way", hbm->activation_bytes},
        {"dense", "dense weights and the outputs of their layers", hbm->dense_bytes},
        {"total", hbm->padding_bytes > 0 ? padding : "", hbm->total_bytes},
    };
    g_autofree char *heading = g_strdup_printf(
        "What each chip's HBM holds. It offers %s, besides the %s that XLA keeps for itself",
        sc_bytes_text((double)hbm->capacity_bytes).text,
        sc_bytes_text((double)hbm->reserved_bytes).text);
    sc_document_section(document, where, "HBM", NULL);
    ScChart *bar =
        sc_document_chart(document, NULL, sc_lanes_new((ScAxis){"size", SC_AS_BYTES, 0, 0}));
    ScGrid *grid = sc_document_table(document, where, "hbm", heading,
                                     sc_grid_new("part|>size|>of HBM|what it is"));
    sc_lanes_start(bar, "one chip");
    double before = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        double bytes = (double)parts[i].bytes;
        if (bytes == 0)
            continue;
        sc_grid_add(grid, "%s", parts[i].name);
        sc_grid_add_value(grid, SC_AS_BYTES, bytes);
        sc_grid_add_value(grid, SC_AS_SHARE, bytes / (double)hbm->capacity_bytes);
        sc_grid_add(grid, "%s", parts[i].meaning);
        g_autofree char *words = g_strdup_printf("%s %s", parts[i].name, sc_bytes_text(bytes).text);
        if (i + 1 < G_N_ELEMENTS(parts))
            sc_lanes_add(bar, before, before + bytes, parts[i].name, words, "%s: %s", words,
                         parts[i].meaning);
        before += bytes;
    }
    /* Beside the whole capacity, a small use would be too thin to read. */
    if (hbm->total_bytes >= hbm->capacity_bytes / 10)
        sc_lanes_mark(bar, (double)hbm->capacity_bytes, "capacity");
}

static void add_plans(ScDocument *document, const ScResult *result, ScWhere where)
{
    const ScHeadroom *headroom = result->headroom;
    ScGrid *grid = sc_document_table(
        document, where, "plans",
        headroom != NULL ? "Each stack's limits and memory, and the largest limits that would fit"
                         : "Each stack's limits and memory",
        sc_grid_new(headroom != NULL ? "stack|>max IDs|>max unique|>SPMEM|>HBM stack|>largest IDs|"
                                       ">largest unique|>both at once"
                                     : "stack|>max IDs|>max unique|>SPMEM|>HBM stack"));
    for (int i = 0; i < result->stacks->count; i++) {
        const ScStackPlan *plan = &result->plan->stack_plans[i];
        sc_grid_add_stack(grid, result->stacks, i);
        sc_grid_add_count(grid, plan->stack->limits.max_ids_per_partition.value);
        sc_grid_add_count(grid, plan->stack->limits.max_unique_ids_per_partition.value);
        sc_grid_add_value(grid, SC_AS_BYTES, spmem_bytes(plan));
        sc_grid_add_value(grid, SC_AS_BYTES, (double)sc_stack_plan_hbm_stack_bytes(plan));
        if (headroom == NULL)
            continue;
        const ScLargestLimits *largest = &headroom->stacks[i];
        const int64_t values[] = {largest->max_ids, largest->max_unique_ids, largest->both};
        for (size_t j = 0; j < G_N_ELEMENTS(values); j++)
            sc_grid_add_worded(grid, (double)values[j], "%s",
                               values[j] > 0 ? sc_grouped(values[j]).text : "none");
    }
}

static void add_spmem_map(ScDocument *document, const ScStackPlan *plan, const char *title)
{
    g_autofree char *caption =
        g_strdup_printf("The buffers of %s, the stack that takes most room", title);
    ScChart *lanes =
        sc_document_chart(document, caption, sc_lanes_new((ScAxis){"address", SC_AS_BYTES, 0, 0}));
    for (ScPass index = 0; index < SC_PASS_COUNT; index++) {
        const ScPassPlan *pass = &plan->passes[index];
        if (pass->program == NULL)
            continue;
        sc_lanes_start(lanes, sc_pass_name(index));
        for (uint32_t i = 0; i < pass->program->buffer_count; i++) {
            const ScBuffer *buffer = &pass->program->buffers[i];
            bool grows = pass->limit_bytes != NULL && pass->limit_bytes[i] > 0;
            if (buffer->space == SC_SPACE_SPMEM)
                sc_lanes_add(
                    lanes, (double)buffer->address, (double)(buffer->address + buffer->bytes),
                    grows ? "grows with the limits" : "fixed, or uses spare room", buffer->name,
                    "%s: %s B at %s", buffer->name, sc_grouped((int64_t)buffer->bytes).text,
                    sc_grouped((int64_t)buffer->address).text);
        }
    }
    sc_lanes_mark(lanes, (double)plan->spmem.capacity_bytes, "capacity");
}

static void add_buffers(ScDocument *document, const ScResult *result, int stack, ScWhere where)
{
    static const ScField fields[] = {
        {"pass", "pass", SC_AS_TEXT},
        {"buffer", "name", SC_AS_TEXT},
        {"address", "address", SC_AS_COUNT},
        {"bytes", "bytes", SC_AS_COUNT},
        {"from the limits", "limit_bytes", SC_AS_COUNT},
        {"declared at", "source", SC_AS_TEXT},
        {0},
    };
    const cJSON *json =
        cJSON_GetArrayItem(sc_json_find(sc_document_data(document), "stacks"), stack);
    const ScSpmemUse *use = &result->plan->stack_plans[stack].spmem;
    g_autofree char *title = sc_stack_title(result->stacks, stack);
    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_printf(
        heading, "Each tile's SPMEM for %s: %s B are fixed and %s B come from the limits", title,
        sc_grouped((int64_t)use->fixed_bytes).text, sc_grouped((int64_t)use->limit_bytes).text);
    if (use->staging_bytes > 0)
        g_string_append_printf(heading, ". Another %s B of spare room hold more rows at a time",
                               sc_grouped((int64_t)use->staging_bytes).text);
    sc_document_table(document, where, "spmem_buffers", heading->str,
                      sc_grid_of_json(sc_json_find(json, "spmem.buffers"), fields));
    g_string_printf(heading, "Each core's HBM stack for %s", title);
    sc_document_table(document, SC_IN_DETAILS, "hbm_buffers", heading->str,
                      sc_grid_of_json(sc_json_find(json, "hbm_stack.buffers"), fields));
}

void sc_report_memory(ScDocument *document, const ScResult *result, ScWhere where)
{
    const ScPlan *plan = result->plan;
    add_hbm(document, &plan->hbm, where);
    if (plan->stacks->count == 0)
        return;
    sc_document_section(document, where, "SPMEM",
                        "Stacks and passes take turns in each tile's SPMEM. Buffers that are drawn "
                        "below each other are never in use at the same time.");
    int fullest = fullest_stack(plan);
    g_autofree char *title = sc_stack_title(result->stacks, fullest);
    add_spmem_map(document, &plan->stack_plans[fullest], title);
    add_plans(document, result, where);
    bool overflows = plan->stack_plans[fullest].status != SC_STATUS_OK;
    for (int stack = 0; stack < plan->stacks->count; stack++)
        if (stack == fullest || result->headroom != NULL)
            add_buffers(document, result, stack,
                        stack == fullest && overflows ? SC_EVERYWHERE : SC_IN_DETAILS);
}

static void add_room(ScDocument *document, const ScResult *result)
{
    const ScHeadroom *headroom = result->headroom;
    sc_document_section(document, SC_EVERYWHERE, "How far it can go", NULL);
    if (headroom->largest_batch > 0)
        sc_document_finding(document, "Max batch",
                            "%s is the largest global batch that fits on these chips",
                            sc_grouped(headroom->largest_batch).text);
    else
        sc_document_finding(document, "Max batch",
                            "no batch fits, unless other settings change too");
    if (headroom->fewest_chips > 0)
        sc_document_finding(document, "Fewest chips",
                            "%s is the smallest power of two on which this batch fits",
                            sc_grouped(headroom->fewest_chips).text);
    else
        sc_document_finding(document, "Fewest chips",
                            "no slice of chips fits, unless other settings change too");
    if (headroom->all.both > 0 && result->stacks->count > 0)
        sc_document_finding(document, "Max limits",
                            "%s is the largest value that fits as both limits of every stack",
                            sc_grouped(headroom->all.both).text);
}

void sc_report_check(ScDocument *document, const ScResult *result)
{
    sc_report_result_data(document, result);
    if (result->workload->program.path != NULL)
        sc_report_program_check(document, result);
    if (result->plan == NULL) {
        if (result->stacks != NULL)
            sc_report_batch(document, result->stacks);
        return;
    }
    sc_report_fit(document, result);
    if (result->headroom != NULL)
        add_room(document, result);
    sc_document_section(document, SC_EVERYWHERE, "The job", NULL);
    sc_report_batch(document, result->stacks);
    sc_report_members(document, result->stacks);
    sc_report_memory(document, result, SC_EVERYWHERE);
    sc_document_section(document, SC_ON_SCREEN, NULL, NULL);
    if (result->stacks->count > 0)
        sc_document_paragraph(document, "With --details, every buffer is listed with its address.");
}
