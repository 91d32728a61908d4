/* Groupings are tried with one run each: first some styles and placements, then the neighbours of
 * the best, for as long as they gain. The few best then get the thorough search of trials.c. Each
 * round's candidates are fixed before it starts, so the threads change nothing. */
#include "sim/explore/search/tune.h"

#include <math.h>

#include "sim/explore/search/trials.h"

enum {
    ROUND = 16,
    FINALISTS = 3,
    FEW_TABLES = 4, /* of which every grouping is tried */
    LEAST_GROUPINGS = 24,
    MOST_GROUPINGS = 300,
};

/* The default search simulates about this many lookups. */
static const double lookup_budget = 1e8;

/* A grouping that is this many times slower than the best is not searched further. */
static const double within_reach = 1.25;

static const double buffer_handicap = 1.01;

typedef struct {
    GBytes *grouping;
    ScTrial trial;
} Candidate;

typedef struct {
    ScTuning *tuning;
    ScExplorer *explorer;
    ScFreedom freedom;
    GBytes *present;
    int64_t budget;
    GHashTable *seen;   /* of groupings */
    GArray *candidates; /* of Candidate, in the order they were tried */
    guint first_new;    /* the first candidate of the round under way */
    GPtrArray *finalists;
    ScTrial *parts; /* [finalist][SC_TRIAL_PARTS] */

} Search;

static void clear_candidate(void *data)
{
    Candidate *candidate = data;
    g_bytes_unref(candidate->grouping);
    sc_trial_clear(&candidate->trial);
}

static void clear_search(Search *search)
{
    g_clear_pointer(&search->candidates, g_array_unref);
    g_clear_pointer(&search->seen, g_hash_table_unref);
    g_clear_pointer(&search->finalists, g_ptr_array_unref);
    g_clear_pointer(&search->present, g_bytes_unref);
    g_clear_pointer(&search->explorer, sc_explorer_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, clear_search)

static Candidate *candidate_at(const Search *search, int64_t index)
{
    return &g_array_index(search->candidates, Candidate, index);
}

static ScStackLayout *lay_out(const Search *search, ScWorker *worker, const Candidate *candidate)
{
    return sc_layout_new(worker, search->freedom.workload, search->present, candidate->grouping);
}

static void try_quickly(ScWorker *worker, int64_t index, void *data)
{
    const Search *search = data;
    Candidate *candidate = candidate_at(search, search->first_new + index);
    g_autoptr(ScStackLayout) layout = lay_out(search, worker, candidate);
    if (layout != NULL)
        candidate->trial = sc_trial_quickly(layout, &search->tuning->request);
}

typedef void (*Proposer)(const ScFreedom *freedom, GBytes *from, GPtrArray *found);

/* Tries up to `most` of the proposed groupings that are new, and returns how many. */
static guint try_round(Search *search, Proposer propose, GBytes *from, guint most)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    propose(&search->freedom, from, found);
    search->first_new = search->candidates->len;
    guint count = 0;
    for (guint i = 0; i < found->len && count < most; i++) {
        if (g_hash_table_contains(search->seen, found->pdata[i]))
            continue;
        search->tuning->exhausted = search->candidates->len >= search->budget;
        if (search->tuning->exhausted)
            break;
        Candidate candidate = {g_bytes_ref(found->pdata[i]), {.seconds = INFINITY}};
        g_array_append_val(search->candidates, candidate);
        g_hash_table_add(search->seen, candidate.grouping);
        count++;
    }
    sc_explorer_each(search->explorer, "grouping", count, try_quickly, search);
    return count;
}

static bool moves_tables(const Search *search, const Candidate *candidate)
{
    const int *before = sc_grouping_stacks(search->present);
    const int *after = sc_grouping_stacks(candidate->grouping);
    for (int t = 0; t < search->freedom.workload->table_count; t++)
        if ((before[t] == SC_ON_TENSORCORE) != (after[t] == SC_ON_TENSORCORE))
            return true;
    return false;
}

/* Of equals, the first, which changes least. The first candidate moves no table. */
static Candidate *find_best(const Search *search, bool may_move, GPtrArray *except)
{
    Candidate *best = NULL;
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *candidate = candidate_at(search, i);
        if ((!may_move && moves_tables(search, candidate)) ||
            (except != NULL && g_ptr_array_find(except, candidate, NULL)))
            continue;
        if (best == NULL || sc_is_faster(candidate->trial.seconds, best->trial.seconds))
            best = candidate;
    }
    return best;
}

static GBytes *best_grouping(const Search *search)
{
    return find_best(search, true, NULL)->grouping;
}

static void propose_itself(G_GNUC_UNUSED const ScFreedom *freedom, GBytes *from, GPtrArray *found)
{
    g_ptr_array_add(found, g_bytes_ref(from));
}

static void try_automatic_stacks(Search *search)
{
    char *changes[] = {"stacking=auto", NULL};
    g_autoptr(ScWorkload) workload = sc_explorer_workload(search->explorer, changes, NULL);
    g_autoptr(ScStacks) stacks = workload != NULL ? sc_stacks_new(workload, NULL) : NULL;
    if (stacks != NULL && search->freedom.may_restack) {
        g_autoptr(GBytes) grouping = sc_grouping_of(stacks);
        try_round(search, propose_itself, grouping, 1);
    }
}

static void search_groupings(Search *search)
{
    try_round(search, propose_itself, search->present, 1);
    try_automatic_stacks(search);
    try_round(search, sc_grouping_add_styles, search->present, G_MAXUINT);
    try_round(search, sc_grouping_add_placements, best_grouping(search), G_MAXUINT);
    try_round(search, sc_grouping_add_styles, best_grouping(search), G_MAXUINT);
    if (search->freedom.workload->table_count <= FEW_TABLES)
        for (guint i = 0; i < search->candidates->len; i++)
            try_round(search, sc_grouping_add_neighbours, candidate_at(search, i)->grouping,
                      G_MAXUINT);
    while (try_round(search, sc_grouping_add_neighbours, best_grouping(search), ROUND) > 0)
        continue;
}

static void try_thoroughly(ScWorker *worker, int64_t index, void *data)
{
    const Search *search = data;
    const Candidate *finalist = search->finalists->pdata[index / SC_TRIAL_PARTS];
    g_autoptr(ScStackLayout) layout = lay_out(search, worker, finalist);
    search->parts[index] = (ScTrial){.seconds = INFINITY};
    if (layout != NULL)
        search->parts[index] = sc_trial_thoroughly(layout, &search->tuning->request,
                                                   (int)(index % SC_TRIAL_PARTS), &finalist->trial);
}

/* Keeps the better of the two in `best`, and frees the other. */
static void keep_better(ScTrial *best, ScTrial *other, bool other_wins)
{
    int64_t runs = best->runs + other->runs;
    sc_trial_clear(other_wins ? best : other);
    if (other_wins)
        *best = *other;
    best->runs = runs;
}

static void search_finalists(Search *search)
{
    search->finalists = g_ptr_array_new();
    g_ptr_array_add(search->finalists, find_best(search, false, NULL));
    double best_seconds = find_best(search, true, NULL)->trial.seconds;
    while (search->finalists->len < MIN(FINALISTS, search->candidates->len)) {
        Candidate *next = find_best(search, true, search->finalists);
        if (next->trial.seconds > within_reach * best_seconds)
            break;
        g_ptr_array_add(search->finalists, next);
    }

    guint count = search->finalists->len * SC_TRIAL_PARTS;
    g_autofree ScTrial *parts = g_new(ScTrial, count);
    search->parts = parts;
    sc_explorer_each(search->explorer, "refinement", count, try_thoroughly, search);
    for (guint i = 0; i < count; i++) {
        ScTrial *best = &((Candidate *)search->finalists->pdata[i / SC_TRIAL_PARTS])->trial;
        keep_better(best, &parts[i], sc_is_faster(parts[i].seconds, best->seconds));
    }
}

/* The limits decide where buffers lie in HBM, and so move a short step by a percent or two either
 * way. Each of these multiples of them is tried, with buffers of both sizes. */
static const double roomier[] = {1, 1.25, 2, 1.5, 3, 1.1, 4, 2.5, 6};

static void try_roomier(ScWorker *worker, int64_t index, void *data)
{
    const Search *search = data;
    const Candidate *best = find_best(search, true, NULL);
    g_autoptr(ScStackLayout) layout = lay_out(search, worker, best);
    ScChoice choice = best->trial.choice;
    choice.sizes_buffers = index % 2 == 1;
    choice.ids.share *= roomier[index / 2];
    choice.unique_ids.share *= roomier[index / 2];
    bool at_need = !choice.drops && !(best->trial.point.metrics[SC_METRIC_MINIBATCHES] > 1);
    search->parts[index] = (ScTrial){.seconds = INFINITY};
    if (index > 1 && at_need)
        choice.ids.ceiling = choice.unique_ids.ceiling = INT32_MAX;
    if (index == 0 || (index > 1 && at_need && layout->stacks->count > 0))
        search->parts[index] = sc_trial_run(layout, &search->tuning->request, &choice);
}

/* A buffer sized to the data drops IDs without a word when later data is larger, so it must gain
 * more than other changes. */
static double handicapped(const ScTrial *trial)
{
    return trial->seconds * (trial->choice.sizes_buffers ? buffer_handicap : 1);
}

static void polish(Search *search, ScTrial *best)
{
    ScTrial parts[2 * G_N_ELEMENTS(roomier)];
    int count = search->budget < MOST_GROUPINGS / 3 ? 1 : (int)G_N_ELEMENTS(parts);
    search->parts = parts;
    sc_explorer_each(search->explorer, "variant", count, try_roomier, search);
    search->parts = NULL;
    for (int i = 0; i < count; i++)
        keep_better(best, &parts[i], sc_is_faster(handicapped(&parts[i]), handicapped(best)));
    search->tuning->headroom = best->choice.ids.share - 1;
}

static ScPoint copy_point(const ScPoint *point)
{
    ScPoint copy = *point;
    copy.message = g_strdup(point->message);
    return copy;
}

static bool load(const Search *search, char **changes, ScTuned *tuned, GError **error)
{
    tuned->workload = sc_explorer_workload(search->explorer, changes, error);
    if (tuned->workload == NULL || !sc_check_repeatable(tuned->workload, error))
        return false;
    if (tuned->workload->program.path != NULL) {
        g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                    "%s is a program of your own, which has no limits or stacks to tune\n"
                    "  `scsim sweep` can vary its constants",
                    tuned->workload->path);
        return false;
    }
    tuned->stacks = sc_stacks_new(tuned->workload, error);
    return tuned->stacks != NULL;
}

static bool start(Search *search, GError **error)
{
    ScTuning *tuning = search->tuning;
    if (!load(search, NULL, &tuning->before, error))
        return false;
    const ScPoint *point = &tuning->before.point;
    tuning->before.point = sc_explorer_evaluate(search->explorer, NULL, SC_DEPTH_TIMING_ONLY);
    if (point->status == SC_STATUS_BAD_INPUT || point->status == SC_STATUS_FAULT) {
        g_set_error_literal(error, SC_ERROR, point->status, point->message);
        return false;
    }
    unsigned keep = tuning->request.keep;
    search->freedom = (ScFreedom){tuning->before.workload, !(keep & SC_KEEP_STACKING),
                                  !(keep & SC_KEEP_PLACEMENT)};
    search->present = sc_grouping_of(tuning->before.stacks);
    double affordable = lookup_budget / fmax(point->metrics[SC_METRIC_LOOKUPS], 1);
    search->budget = tuning->request.max_groupings > 0
                         ? tuning->request.max_groupings
                         : (int64_t)CLAMP(affordable, LEAST_GROUPINGS, MOST_GROUPINGS);
    return true;
}

static bool fail_to_repair(const Search *search, GError **error)
{
    const ScPoint *before = &search->tuning->before.point;
    g_set_error(error, SC_ERROR,
                before->status != SC_STATUS_OK ? before->status : SC_STATUS_LIMIT_EXCEEDED,
                "no limits, grouping, minibatching or staging that was tried runs within the "
                "drops allowed\nas it is: %s",
                before->message != NULL ? before->message : "it drops more than that");
    return false;
}

static void try_pipelining(const Search *search)
{
    ScTuning *tuning = search->tuning;
    const ScWorkload *workload = tuning->after.workload;
    if (workload->pipelining || !sc_dense_has_work(workload))
        return;
    char *pipelining[] = {"pipelining=true", NULL};
    g_auto(GStrv) changes = sc_settings_join((const char *const *)tuning->changes, pipelining);
    g_auto(ScPoint) point = sc_explorer_evaluate(search->explorer, changes, SC_DEPTH_TIMING_ONLY);
    if (sc_is_faster(sc_point_seconds(&point), sc_point_seconds(&tuning->after.point)))
        tuning->pipelined = copy_point(&point);
}

static bool conclude(Search *search, GError **error)
{
    ScTuning *tuning = search->tuning;
    Candidate *best = find_best(search, true, NULL);
    double before = sc_admissible_seconds(&tuning->before.point, &tuning->request);
    if (isfinite(best->trial.seconds))
        polish(search, &best->trial);
    /* Present limits may lack the headroom that was asked for. */
    bool changes = tuning->request.headroom > 0 ? isfinite(best->trial.seconds)
                                                : sc_is_faster(best->trial.seconds, before);
    if (!changes && isinf(before))
        return fail_to_repair(search, error);

    tuning->changes = changes ? g_strdupv(best->trial.changes) : g_new0(char *, 1);
    tuning->after.point = copy_point(changes ? &best->trial.point : &tuning->before.point);
    const ScTrial *unmoved = &find_best(search, false, NULL)->trial;
    if (changes && moves_tables(search, best) && isfinite(unmoved->seconds))
        tuning->unmoved = copy_point(&unmoved->point);
    tuning->groupings = search->candidates->len;
    for (guint i = 0; i < search->candidates->len; i++)
        tuning->runs += candidate_at(search, i)->trial.runs;
    if (!load(search, tuning->changes, &tuning->after, error))
        return false;
    try_pipelining(search);
    return true;
}

ScTuning *sc_tune(const ScExploration *exploration, const ScTuneRequest *request, GError **error)
{
    g_autoptr(ScTuning) tuning = g_new0(ScTuning, 1);
    tuning->request = *request;
    g_auto(Search) search = {
        .tuning = tuning,
        .explorer = sc_explorer_new(exploration),
        .seen = g_hash_table_new(g_bytes_hash, g_bytes_equal),
        .candidates = g_array_new(FALSE, FALSE, sizeof(Candidate)),
    };
    g_array_set_clear_func(search.candidates, clear_candidate);
    if (!start(&search, error))
        return NULL;
    search_groupings(&search);
    search_finalists(&search);
    return conclude(&search, error) ? g_steal_pointer(&tuning) : NULL;
}

static void clear_tuned(ScTuned *tuned)
{
    g_clear_pointer(&tuned->stacks, sc_stacks_free);
    g_clear_pointer(&tuned->workload, sc_workload_free);
    sc_point_clear(&tuned->point);
}

void sc_tuning_free(ScTuning *tuning)
{
    clear_tuned(&tuning->before);
    clear_tuned(&tuning->after);
    g_strfreev(tuning->changes);
    sc_point_clear(&tuning->unmoved);
    sc_point_clear(&tuning->pipelined);
    g_free(tuning);
}
