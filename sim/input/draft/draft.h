/* A commented workload, drafted from data files. */
#pragma once

#include "sim/input/draft/survey.h"

typedef struct {
    const char *const *paths;    /* as the draft will name them; NULL-terminated */
    const char *const *settings; /* data.KEY=VALUE, as for --set; may be NULL */
    int64_t max_rows;            /* to look at; 0 for all */
    const ScCaller *caller;      /* may be NULL */
} ScDraftRequest;

/* YAML, for g_free. Doubts that deserve more than a comment are added to `warnings`. */
char *sc_draft_workload(const ScDraftRequest *request, GPtrArray *warnings, GError **error);
