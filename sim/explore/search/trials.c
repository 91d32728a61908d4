/* Limits above their targets only cost time, so the targets are the start. Lower limits, with
 * minibatches or with dropping, are the way out when the targets do not fit, and can leave more
 * room for staging. */
#include "sim/explore/search/trials.h"

#include <math.h>

#include "config/schema.h"

static const double least_gain = 0.02;
static const double hopeless = 1.15;  /* times the quick trial's time */
static const double first_step = 0.7; /* between the ceilings tried for minibatches */
enum { MOST_STEPS = 8, POLISHING_ROUNDS = 2, CEILING_PRECISION = 256 };

typedef enum { AT_TARGET, BY_SAMPLE, BY_VOCAB, DROP_IDS, DROP_UNIQUE_IDS, DROP_EVENLY } Way;
G_STATIC_ASSERT(SC_TRIAL_PARTS == 2 * (DROP_EVENLY + 1));

void sc_trial_clear(ScTrial *trial)
{
    g_clear_pointer(&trial->changes, g_strfreev);
    sc_point_clear(&trial->point);
}

double sc_admissible_seconds(const ScPoint *point, const ScTuneRequest *request)
{
    bool admissible = point->status == SC_STATUS_OK &&
                      point->metrics[SC_METRIC_DROPPED_IDS] <=
                          request->max_dropped_share * point->metrics[SC_METRIC_LOOKUPS];
    return admissible ? sc_point_seconds(point) : INFINITY;
}

bool sc_is_faster(double seconds, double than)
{
    return seconds < than * (1 - least_gain);
}

ScTrial sc_trial_run(const ScStackLayout *layout, const ScTuneRequest *request,
                     const ScChoice *choice)
{
    ScTrial trial = {.choice = *choice, .changes = sc_choice_changes(layout, choice), .runs = 1};
    trial.point = sc_worker_evaluate(layout->worker, trial.changes, SC_DEPTH_TIMING_ONLY);
    trial.seconds = sc_admissible_seconds(&trial.point, request);
    return trial;
}

typedef struct {
    const ScStackLayout *layout;
    const ScTuneRequest *request;
    ScChoice choice;
    ScTrial best;
} Search;

static Search start_search(const ScStackLayout *layout, const ScTuneRequest *request)
{
    const ScChoice choice = {
        .operand = layout->original->gather_operand,
        .minibatching = layout->original->minibatching,
        .sizes_buffers = true,
        .ids = {1, INT32_MAX},
        .unique_ids = {1, INT32_MAX},
    };
    return (Search){layout, request, choice, {.seconds = INFINITY}};
}

/* Minibatches cannot split everything, such as one hot ID. So that later, heavier batches can still
 * be split, this data must pass under limits that are lower by the targets' headroom. */
static bool can_split_with_room(const Search *search)
{
    ScChoice tighter = search->choice;
    if (tighter.minibatching == SC_MINIBATCHING_OFF || tighter.drops ||
        search->layout->growth <= 1 || tighter.ids.ceiling >= search->layout->most_ids)
        return true;
    tighter.ids.ceiling = tighter.unique_ids.ceiling =
        MAX((int64_t)((double)tighter.ids.ceiling / search->layout->growth), 1);
    return sc_choice_dropped_share(search->layout, &tighter) == 0;
}

/* Runs the present choice, keeps it if it is the best, and returns its time. */
static double try(Search *search)
{
    if (!can_split_with_room(search))
        return INFINITY;
    ScTrial trial = sc_trial_run(search->layout, search->request, &search->choice);
    double seconds = trial.seconds;
    trial.runs += search->best.runs;
    if (search->best.changes == NULL || seconds < search->best.seconds) {
        sc_trial_clear(&search->best);
        search->best = trial;
    } else {
        search->best.runs = trial.runs;
        sc_trial_clear(&trial);
    }
    return seconds;
}

static void set_ceiling(Search *search, int64_t ceiling)
{
    search->choice.ids.ceiling = search->choice.unique_ids.ceiling = MAX(ceiling, 1);
}

/* Sets the highest ceiling that fits. False if none does. */
static bool fit_ceiling(Search *search)
{
    int64_t fitting = 0;
    int64_t too_high = search->layout->most_ids + 1;
    for (int64_t middle = too_high - 1; middle > fitting; middle = (fitting + too_high) / 2) {
        set_ceiling(search, middle);
        *(sc_choice_fits(search->layout, &search->choice) ? &fitting : &too_high) = middle;
    }
    set_ceiling(search, fitting);
    return fitting > 0;
}

/* What the workload has already may always stay. */
static bool may_use(const Search *search, ScGatherOperand operand, ScMinibatching minibatching)
{
    const ScWorkload *original = search->layout->original;
    const unsigned keep = search->request->keep;
    const bool any = search->request->any_setting;
    return (operand == original->gather_operand ||
            (!(keep & SC_KEEP_OPERAND) &&
             (any || sc_setting_is_real(sc_operand_setting(operand))))) &&
           (minibatching == original->minibatching ||
            (!(keep & SC_KEEP_MINIBATCHING) &&
             (any || sc_setting_is_real(sc_minibatching_setting(minibatching)))));
}

static bool choose_if_it_fits(Search *search, ScGatherOperand operand, ScMinibatching minibatching)
{
    if (!may_use(search, operand, minibatching))
        return false;
    search->choice.operand = operand;
    search->choice.minibatching = minibatching;
    set_ceiling(search, INT32_MAX);
    return minibatching == SC_MINIBATCHING_OFF ? sc_choice_fits(search->layout, &search->choice)
                                               : fit_ceiling(search);
}

ScTrial sc_trial_quickly(const ScStackLayout *layout, const ScTuneRequest *request)
{
    const ScMinibatching order[] = {layout->original->minibatching, SC_MINIBATCHING_OFF,
                                    SC_MINIBATCHING_SAMPLE, SC_MINIBATCHING_VOCAB};
    Search search = start_search(layout, request);
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        for (unsigned other = 0; other < 2 && (i == 0 || order[i] != order[0]); other++)
            if (choose_if_it_fits(&search, layout->original->gather_operand ^ other, order[i]) &&
                isfinite(try(&search)))
                return search.best;
    return search.best;
}

/* The time falls as the ceiling frees SPMEM, and jumps with each further minibatch. So this walks
 * down from the highest ceiling that fits, then looks more closely on both sides of the best. */
static void search_minibatches(Search *search, const ScTrial *quick)
{
    double to_beat = quick->seconds;
    int64_t highest = search->choice.ids.ceiling;
    /* If whole batches fit, splitting them in two must gain, or splitting further will not. */
    bool is_optional = isfinite(to_beat) && quick->choice.minibatching == SC_MINIBATCHING_OFF &&
                       highest >= search->layout->most_ids;
    double ceiling = (double)highest;
    for (int step = 0, misses = 0; step < MOST_STEPS && misses < 2 && ceiling >= 1; step++) {
        set_ceiling(search, (int64_t)ceiling);
        double seconds = try(search);
        if (is_optional && step == 1 && seconds > to_beat)
            return;
        bool rising = seconds > search->best.seconds;
        if (isinf(seconds) || (rising && search->best.seconds > hopeless * to_beat))
            break;
        misses = rising ? misses + 1 : 0;
        ceiling *= first_step;
    }
    bool splits = search->best.choice.ids.ceiling < search->layout->most_ids;
    double ratio = first_step;
    for (int round = 0; round < POLISHING_ROUNDS && splits; round++) {
        if (search->best.seconds > hopeless * to_beat || isinf(search->best.seconds))
            return;
        double centre = (double)search->best.choice.ids.ceiling;
        ratio = sqrt(ratio);
        set_ceiling(search, (int64_t)(centre * ratio));
        try(search);
        set_ceiling(search, (int64_t)(centre / ratio));
        if (search->choice.ids.ceiling < highest)
            try(search);
    }
}

static void set_level(Search *search, Way way, int64_t level)
{
    if (way == DROP_EVENLY)
        search->choice.ids.share = search->choice.unique_ids.share =
            (double)level / (double)search->layout->most_ids;
    else
        (way == DROP_IDS ? &search->choice.ids : &search->choice.unique_ids)->ceiling = level;
}

/* Lowers one kind of limit as far as the share that may be dropped allows. */
static void lower_limit(Search *search, Way way)
{
    int64_t too_low = 0;
    int64_t enough =
        way == DROP_UNIQUE_IDS ? search->layout->most_unique_ids : search->layout->most_ids;
    while (enough - too_low > 1 + enough / CEILING_PRECISION) {
        int64_t middle = (too_low + enough) / 2;
        set_level(search, way, middle);
        bool allowed = sc_choice_dropped_share(search->layout, &search->choice) <=
                       search->request->max_dropped_share;
        *(allowed ? &enough : &too_low) = middle;
    }
    set_level(search, way, enough);
}

static void search_dropping(Search *search, Way way)
{
    search->choice.drops = true;
    lower_limit(search, way);
    if (way != DROP_EVENLY)
        lower_limit(search, way == DROP_IDS ? DROP_UNIQUE_IDS : DROP_IDS);
    if (sc_choice_fits(search->layout, &search->choice))
        try(search);
}

ScTrial sc_trial_thoroughly(const ScStackLayout *layout, const ScTuneRequest *request, int part,
                            const ScTrial *quick)
{
    Search search = start_search(layout, request);
    ScGatherOperand operand = part % 2 == 0 ? SC_OPERAND_SPMEM : SC_OPERAND_HBM;
    Way way = part / 2;
    if (layout->stacks->count == 0)
        return search.best;
    if (way == AT_TARGET) {
        bool tried = quick->changes != NULL && quick->choice.minibatching == SC_MINIBATCHING_OFF &&
                     quick->choice.operand == operand;
        if (!tried && choose_if_it_fits(&search, operand, SC_MINIBATCHING_OFF))
            try(&search);
    } else if (way == BY_SAMPLE || way == BY_VOCAB) {
        if (choose_if_it_fits(&search, operand,
                              way == BY_SAMPLE ? SC_MINIBATCHING_SAMPLE : SC_MINIBATCHING_VOCAB))
            search_minibatches(&search, quick);
    } else if (request->max_dropped_share > 0 &&
               may_use(&search, operand, search.choice.minibatching)) {
        search.choice.operand = operand;
        if (may_use(&search, operand, SC_MINIBATCHING_OFF))
            search.choice.minibatching = SC_MINIBATCHING_OFF;
        search_dropping(&search, way);
    }
    return search.best;
}
