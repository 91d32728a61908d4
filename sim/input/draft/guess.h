/* What each surveyed column probably is, and the settings that would read it. */
#pragma once

#include "sim/input/draft/survey.h"

typedef enum {
    SC_ROLE_FEATURE,
    SC_ROLE_LABEL,
    SC_ROLE_NUMERIC,
    SC_ROLE_WEIGHTS, /* of a feature */
    SC_ROLE_UNUSED,
} ScRole;

typedef struct ScGuess ScGuess;
struct ScGuess {
    const ScColumnSurvey *column;
    char *name; /* for its feature and table */
    ScRole role;
    const char *reason; /* why it is no feature */
    const char *doubt;  /* of a feature: what the user should look at, or NULL */
    bool doubtful;      /* the user should look at it */

    /* Of a feature. */
    ScIdKind ids;
    char list_separator[2];   /* of its own, or "" */
    char suffix_separator[2]; /* or "" */
    bool hashed;              /* its IDs are folded into the table */
    bool whole_cells;         /* text that must not be split */
    bool padded;
    int64_t padding_id, vocab, distinct;
    const ScGuess *weights;
};

typedef struct {
    ScGuess *columns; /* then one without a column */
    guint count;
    bool criteo; /* the layout of Criteo's click logs */
} ScGuesses;

/* The survey must outlive them. */
ScGuesses *sc_guesses_new(const ScSurvey *survey);
void sc_guesses_free(ScGuesses *guesses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScGuesses, sc_guesses_free)
