/* Groupings are tried with one run each: first some styles and placements, then the neighbours of
 * the fastest, for as long as they gain. The few best are the finalists, which get the thorough
 * search of trials.c. Each round's candidates are fixed before it starts, so the number of threads
 * changes nothing.
 *
 * Recommending limits takes a long pass over the data, so only the present grouping and the
 * finalists get one. The others borrow the present grouping's ratio of limit to need. */
#include "sim/explore/search/tune.h"

#include <math.h>

#include "sim/base/message.h"
#include "sim/explore/search/trials.h"

enum {
    ROUND = 16,
    FINALISTS = 3,
    FEW_TABLES = 4, /* of which every grouping is tried */
    LEAST_GROUPINGS = 16,
    AMPLE_GROUPINGS =
        32, /* with fewer, a series is left once it has clearly turned for the worse */
    MOST_GROUPINGS = 300,
};

/* The default search simulates about this many lookups. */
static const double lookup_budget = 5e7;

/* A grouping that is this many times slower than the best is not searched further. */
static const double within_reach = 1.25;

typedef struct {
    GBytes *grouping;
    ScTrial trial;
    ScStackLayout *layout; /* with recommended limits; NULL if it has had no such pass */
} Candidate;

typedef struct {
    ScTuning *tuning;
    const ScCaller *caller;
    ScExplorer *explorer;
    ScFreedom freedom;
    GBytes *present;
    double growth[SC_NEED_KINDS]; /* the ratio that is borrowed */
    int64_t budget;
    atomic_int_fast64_t tried;
    GHashTable *seen;   /* each grouping's index among the candidates */
    GArray *candidates; /* of Candidate, in the order they were tried */
    guint first_new;    /* the first candidate of the round under way */
    GPtrArray *finalists;
    Candidate *best;
    ScTrial *parts; /* [finalist][SC_TRIAL_PARTS] */
} Search;

static void clear_candidate(void *data)
{
    Candidate *candidate = data;
    g_bytes_unref(candidate->grouping);
    sc_trial_clear(&candidate->trial);
    g_clear_pointer(&candidate->layout, sc_layout_free);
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

static bool must_stop(const Search *search)
{
    const atomic_bool *stop = search->tuning->request.stop;
    return (stop != NULL && *stop) || !sc_caller_continues(search->caller, NULL);
}

static ScStackLayout *lay_out(const Search *search, ScWorker *worker, const Candidate *candidate)
{
    return sc_layout_new(worker, search->freedom.workload, search->present, candidate->grouping);
}

/* Few tables have few groupings, so the budget says nothing of how long they take. */
static void show_progress(const Search *search, int64_t tried)
{
    const bool has_many = search->freedom.workload->table_count > FEW_TABLES;
    sc_caller_progress(search->caller, "grouping", tried, has_many ? search->budget : 0);
}

static void try_quickly(ScWorker *worker, int64_t index, void *data)
{
    Search *search = data;
    Candidate *candidate = candidate_at(search, search->first_new + index);
    g_autoptr(ScStackLayout) layout = must_stop(search) ? NULL : lay_out(search, worker, candidate);
    if (layout == NULL)
        return;
    sc_layout_grow(layout, search->growth);
    candidate->trial = sc_trial_quickly(layout, &search->tuning->request);
    show_progress(search, ++search->tried);
}

/* Replaces a finalist's trial by one under the limits that are recommended for it. */
static void try_recommended(ScWorker *worker, int64_t index, void *data)
{
    const Search *search = data;
    const ScTuneRequest *request = &search->tuning->request;
    Candidate *finalist = search->finalists->pdata[index];
    if (finalist->layout != NULL)
        return;
    const int64_t runs = finalist->trial.runs;
    const double least = 1 + request->headroom;
    sc_trial_clear(&finalist->trial);
    finalist->trial = (ScTrial){.seconds = INFINITY};
    g_autoptr(ScStackLayout) layout = lay_out(search, worker, finalist);
    if (layout != NULL && sc_layout_recommend(layout, request->horizon)) {
        sc_layout_grow(layout, (double[]){least, least, least});
        finalist->trial = sc_trial_quickly(layout, request);
        finalist->layout = g_steal_pointer(&layout);
    }
    finalist->trial.runs += runs;
}

static void add_candidate(Search *search, GBytes *grouping)
{
    Candidate candidate = {g_bytes_ref(grouping), {.seconds = INFINITY}, NULL};
    g_hash_table_insert(search->seen, grouping, GUINT_TO_POINTER(search->candidates->len));
    g_array_append_val(search->candidates, candidate);
}

typedef void (*Proposer)(const ScFreedom *freedom, GBytes *from, GPtrArray *found);

/* Tries up to `most` of the proposed groupings that are new, and returns how many. */
static guint try_round(Search *search, Proposer propose, GBytes *from, guint most)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    propose(&search->freedom, from, found);
    search->first_new = search->candidates->len;
    guint count = 0;
    for (guint i = 0; i < found->len && count < most && !must_stop(search); i++) {
        if (g_hash_table_contains(search->seen, found->pdata[i]))
            continue;
        search->tuning->exhausted = search->candidates->len >= search->budget;
        if (search->tuning->exhausted)
            break;
        add_candidate(search, found->pdata[i]);
        count++;
    }
    sc_explorer_each(search->explorer, NULL, count, try_quickly, search);
    return count;
}

static int count_moved_tables(const Search *search, const Candidate *candidate)
{
    const int *before = sc_grouping_stacks(search->present);
    const int *after = sc_grouping_stacks(candidate->grouping);
    int moved = 0;
    for (int t = 0; t < search->freedom.workload->table_count; t++)
        moved += (before[t] == SC_ON_TENSORCORE) != (after[t] == SC_ON_TENSORCORE);
    return moved;
}

static int count_changes(const Search *search, const Candidate *candidate)
{
    return count_moved_tables(search, candidate) +
           !g_bytes_equal(candidate->grouping, search->present);
}

typedef enum { ANY = 0, UNMOVED = 1 << 0, RECOMMENDED = 1 << 1, NO_FINALIST = 1 << 2 } Filter;

static bool passes(const Search *search, const Candidate *candidate, unsigned filter)
{
    return (!(filter & UNMOVED) || count_moved_tables(search, candidate) == 0) &&
           (!(filter & RECOMMENDED) || candidate->layout != NULL) &&
           (!(filter & NO_FINALIST) || !g_ptr_array_find(search->finalists, candidate, NULL));
}

/* Of equals, the first. NULL if none passes. */
static Candidate *find_fastest(const Search *search, unsigned filter)
{
    Candidate *fastest = NULL;
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *candidate = candidate_at(search, i);
        if (passes(search, candidate, filter) &&
            (fastest == NULL || candidate->trial.seconds < fastest->trial.seconds))
            fastest = candidate;
    }
    return fastest;
}

/* The one that changes least, among those that the fastest does not clearly beat. */
static Candidate *find_best(const Search *search, unsigned filter)
{
    Candidate *const fastest = find_fastest(search, filter), *best = fastest;
    for (guint i = 0; fastest != NULL && i < search->candidates->len; i++) {
        Candidate *candidate = candidate_at(search, i);
        if (passes(search, candidate, filter) &&
            !sc_is_faster(fastest->trial.seconds, candidate->trial.seconds) &&
            count_changes(search, candidate) < count_changes(search, best))
            best = candidate;
    }
    return best;
}

static GBytes *best_grouping(const Search *search)
{
    return find_fastest(search, ANY)->grouping;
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

/* For groupings in order of ever more stacks, or of ever larger tables on the TensorCore. */
static void try_series(Search *search, Proposer propose, GBytes *from)
{
    if (search->budget >= AMPLE_GROUPINGS) {
        try_round(search, propose, from, G_MAXUINT);
        return;
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    propose(&search->freedom, from, found);
    double previous = INFINITY;
    for (guint i = 0, rises = 0; i < found->len && rises < 2; i++) {
        try_round(search, propose_itself, found->pdata[i], 1);
        void *index = NULL;
        if (!g_hash_table_lookup_extended(search->seen, found->pdata[i], NULL, &index))
            return;
        const double seconds = candidate_at(search, GPOINTER_TO_UINT(index))->trial.seconds;
        rises = seconds < previous ? 0 : rises + (seconds > previous);
        previous = seconds;
    }
}

static void search_groupings(Search *search)
{
    try_automatic_stacks(search);
    try_series(search, sc_grouping_add_styles, search->present);
    try_series(search, sc_grouping_add_placements, best_grouping(search));
    try_series(search, sc_grouping_add_styles, best_grouping(search));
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
    search->parts[index] = (ScTrial){.seconds = INFINITY};
    if (finalist->layout == NULL || must_stop(search))
        return;
    ScStackLayout layout = *finalist->layout;
    layout.worker = worker;
    search->parts[index] = sc_trial_thoroughly(&layout, &search->tuning->request,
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
    g_ptr_array_set_size(search->finalists, 0);
    /* After an interrupt, only the best is worth the wait for its limits. */
    const bool hurries = must_stop(search);
    g_ptr_array_add(search->finalists, find_best(search, hurries ? ANY : UNMOVED));
    const double fastest_seconds = find_fastest(search, ANY)->trial.seconds;
    while (!hurries && search->finalists->len < MIN(FINALISTS, search->candidates->len)) {
        Candidate *next = find_best(search, NO_FINALIST);
        if (next->trial.seconds > within_reach * fastest_seconds)
            break;
        g_ptr_array_add(search->finalists, next);
    }
    sc_explorer_each(search->explorer, "finalist", search->finalists->len, try_recommended, search);

    guint count = search->finalists->len * SC_TRIAL_PARTS;
    g_autofree ScTrial *parts = g_new(ScTrial, count);
    search->parts = parts;
    sc_explorer_each(search->explorer, "refinement", count, try_thoroughly, search);
    for (guint i = 0; i < count; i++) {
        ScTrial *best = &((Candidate *)search->finalists->pdata[i / SC_TRIAL_PARTS])->trial;
        keep_better(best, &parts[i], sc_is_faster(parts[i].seconds, best->seconds));
    }
}

/* The default buffer holds any batch that is within the limits, so a smaller one must gain. */
static void try_default_buffers(ScWorker *worker, G_GNUC_UNUSED int64_t index, void *data)
{
    const Search *search = data;
    Candidate *best = search->best;
    ScChoice choice = best->trial.choice;
    choice.sizes_buffers = false;
    best->layout->worker = worker;
    ScTrial trial = sc_trial_run(best->layout, &search->tuning->request, &choice);
    keep_better(&best->trial, &trial, !sc_is_faster(best->trial.seconds, trial.seconds));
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
    if (tuned->workload->program.path != NULL)
        return sc_bad_input(error,
                            "%s is a program of your own, which has no limits or stacks to tune\n"
                            "  `scsim sweep` can vary its constants",
                            tuned->workload->path);
    tuned->stacks = sc_stacks_new(tuned->workload, error);
    return tuned->stacks != NULL;
}

/* With minibatches or dropping, a low limit is a choice and not a risk. */
static bool lacks_headroom(const ScTuning *tuning, const ScStackLayout *layout)
{
    const bool may_exceed = tuning->request.max_dropped_share > 0 ||
                            tuning->before.workload->minibatching != SC_MINIBATCHING_OFF;
    for (int k = 0; k < layout->stacks->count; k++)
        for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
            int64_t limit = sc_limit_of_kind(&tuning->before.stacks->stacks[k].limits, kind)->value;
            int64_t target = layout->targets[k].of[kind];
            if (target > layout->needs[k].of[kind] &&
                (limit == SC_AUTO || (limit >= 0 && limit < target && !may_exceed)))
                return true;
        }
    return false;
}

/* The present grouping is the first candidate. */
static void try_present(Search *search)
{
    show_progress(search, 0);
    add_candidate(search, search->present);
    g_ptr_array_add(search->finalists, candidate_at(search, 0));
    sc_explorer_each(search->explorer, NULL, 1, try_recommended, search);
    show_progress(search, ++search->tried);
    const ScStackLayout *layout = candidate_at(search, 0)->layout;
    for (ScNeedKind kind = 0; kind < SC_NEED_KINDS; kind++) {
        double needs = 0, targets = 0;
        for (int k = 0; layout != NULL && k < layout->stacks->count; k++) {
            needs += (double)layout->needs[k].of[kind];
            targets += (double)layout->targets[k].of[kind];
        }
        search->growth[kind] = needs > 0 ? targets / needs : 1;
    }
    search->tuning->lacked_headroom = layout != NULL && lacks_headroom(search->tuning, layout);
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
    try_present(search);
    return true;
}

static bool fail_to_repair(const Search *search, GError **error)
{
    const ScPoint *before = &search->tuning->before.point;
    const char *cause = before->message != NULL ? before->message
                        : isinf(sc_admissible_seconds(before, &search->tuning->request))
                            ? "it drops more than that"
                            : "it runs, but its limits leave no room for a long job; --horizon 0 "
                              "tunes for this data alone";
    return sc_fail(error,
                   before->status != SC_STATUS_OK ? before->status : SC_STATUS_LIMIT_EXCEEDED,
                   "no limits, grouping or minibatching that was tried runs within the drops "
                   "allowed\nas it is: %s",
                   cause);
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
    Candidate *best = search->best = find_best(search, RECOMMENDED);
    const double before = tuning->lacked_headroom
                              ? INFINITY
                              : sc_admissible_seconds(&tuning->before.point, &tuning->request);
    const bool changes = best != NULL && sc_is_faster(best->trial.seconds, before);
    tuning->interrupted = must_stop(search);
    if (!sc_caller_continues(search->caller, error))
        return false;
    if (!changes && isinf(before))
        return fail_to_repair(search, error);
    if (changes && !tuning->interrupted)
        sc_explorer_each(search->explorer, NULL, 1, try_default_buffers, search);

    tuning->changes = changes ? g_strdupv(best->trial.changes) : g_new0(char *, 1);
    tuning->after.point = copy_point(changes ? &best->trial.point : &tuning->before.point);
    const Candidate *unmoved = find_best(search, UNMOVED | RECOMMENDED);
    if (changes && count_moved_tables(search, best) > 0 && unmoved != NULL &&
        isfinite(unmoved->trial.seconds))
        tuning->unmoved = copy_point(&unmoved->trial.point);
    tuning->groupings = search->candidates->len;
    for (guint i = 0; i < search->candidates->len; i++)
        tuning->runs += candidate_at(search, i)->trial.runs;
    if (!load(search, tuning->changes, &tuning->after, error))
        return false;
    if (!tuning->interrupted)
        try_pipelining(search);
    return true;
}

ScTuning *sc_tune(const ScExploration *exploration, const ScTuneRequest *request, GError **error)
{
    g_autoptr(ScTuning) tuning = g_new0(ScTuning, 1);
    tuning->request = *request;
    g_auto(Search) search = {
        .tuning = tuning,
        .caller = exploration->caller,
        .explorer = sc_explorer_new(exploration),
        .finalists = g_ptr_array_new(),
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
