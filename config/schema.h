/* The keys of a workload, as tables. One record per key feeds the loader, --set, the reference
 * page and the JSON Schema, so they cannot drift. config/workload_keys.c is the example. */
#pragma once

#include <stddef.h>

#include "config/node.h"
#include "config/workload.h"

typedef enum {                 /* The field is: */
               SC_KEY_INT,     /* int64_t */
               SC_KEY_REAL,    /* double */
               SC_KEY_BOOL,    /* bool */
               SC_KEY_CHOICE,  /* an enum, in the order of `choices` */
               SC_KEY_TEXT,    /* char * */
               SC_KEY_PATH,    /* char *, joined to the workload's folder; "-" stays */
               SC_KEY_LIMIT,   /* ScLimit */
               SC_KEY_INTS,    /* int64_t *, with an int count at `count_offset` */
               SC_KEY_TEXTS,   /* char **, NULL-terminated; one text may stand without brackets */
               SC_KEY_PATHS,   /* likewise */
               SC_KEY_SECTION, /* the struct of `section` */
               SC_KEY_INLINE,  /* the struct of `section`, whose keys stand among this section's own
                                */
               SC_KEY_LIST,    /* a pointer to structs of `section`, with an int count at
                                  `count_offset`.    If they have a `name`, a mapping from names is
                                  accepted too. */
               SC_KEY_CUSTOM,  /* whatever `read` makes of it */
} ScKeyType;

enum {
    SC_KEY_REQUIRED = 1 << 0,
    SC_KEY_POWER_OF_TWO = 1 << 1,
    SC_KEY_AUTO = 1 << 2,      /* an INT or LIMIT may be `auto`, read as SC_AUTO */
    SC_KEY_ABOVE_MIN = 1 << 3, /* `min` itself is out of range */
    SC_KEY_BELOW_MAX = 1 << 4,
    SC_KEY_OUTPUT = 1 << 5,     /* a path that is written, not read */
    SC_KEY_BY_NAME = 1 << 6,    /* a LIST that is written as a mapping, to which --set may add */
    SC_KEY_NO_LIBRARY = 1 << 7, /* a job's setting that no real library has, so it is not advised */
};

typedef struct ScLoader ScLoader;
typedef struct ScSection ScSection;

typedef struct {
    const char *name;
    size_t offset;
    ScKeyType type;
    const char *meaning; /* a sentence or two for the reference page */
    const char *unit;
    unsigned flags;
    double min, max; /* of a number, or each of INTS; both 0: any. LIST: max is of the count */
    double initial;  /* of a number, bool or choice that is not set; need not be in range */
    const char *initial_text;
    /* The default in words, where `initial` does not say it. If "none", `none` may be written. */
    const char *default_note;
    const char *const *choices;  /* NULL-terminated */
    unsigned no_library_choices; /* a bit for each choice that no real library has */
    const ScSection *section;
    size_t count_offset;
    /* CUSTOM. For a key that is left out it is called, with NULL, only if there is a `section`. */
    bool (*read)(void *owner, const ScNode *value, ScLoader *loader, GError **error);
    const char *values;      /* what it takes, in words, where the type does not say */
    const char *json_schema; /* CUSTOM; NULL: anything */
} ScKey;

struct ScSection {
    const ScKey *keys; /* ends with {0}; read in this order */
    size_t size;
    const char *shorthand; /* the key that anything but a mapping stands for: `machine: v5p` */
    /* Checks across keys, and fills in what depends on them. `map` is NULL if the whole section
     * was left out. For the machine's sections it holds only what overrides the preset. */
    bool (*finish)(void *target, const ScNode *map, ScLoader *loader, GError **error);
};

/* {SC_FIELD(ScTable, vocab, SC_KEY_INT), .meaning = "Rows.", .min = 1, .max = INT32_MAX} */
#define SC_FIELD(Struct, field, key_type)                                                          \
    .name = #field, .offset = offsetof(Struct, field), .type = (key_type)
#define SC_CHOICES(...)                                                                            \
    .choices = (const char *const[])                                                               \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

struct ScLoader {
    ScArena *arena;       /* lives as long as the result, as do the nodes and their text */
    ScWorkload *workload; /* filled so far, in the order of the keys */
    const ScWorkloadFile *document;
    const char *folder;
    GHashTable *paths; /* if not NULL, receives each path's node and where it leads */
    const struct ScTrail *trail;
};

void sc_loader_warn(ScLoader *loader, const ScNode *node, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* What is being read, for messages: "tables.items.width". */
const char *sc_loader_where(ScLoader *loader);

/* Gives every field its initial value. `target` must be zeroed. */
void sc_section_init(const ScSection *section, void *target);

/* Overlays `node`, which may be NULL, and calls each `finish`. */
bool sc_section_read(const ScSection *section, const ScNode *node, void *target, ScLoader *loader,
                     GError **error);

/* Reads one key of `owner`, for a CUSTOM key to reuse the other types. */
bool sc_key_read(const ScKey *key, const ScNode *value, void *owner, ScLoader *loader,
                 GError **error);

/* Looks through INLINE sections too, whose offsets it adds to `offset` if that is not NULL. */
const ScKey *sc_section_find(const ScSection *section, const char *name, size_t *offset);

/* Whether a real job can follow a setting such as "minibatching=vocab": no key on its path, and not
 * its value, is marked as one that no library has. */
bool sc_setting_is_real(const char *setting);

/* The named keys, with INLINE sections flattened. */
GPtrArray *sc_section_keys(const ScSection *section);

/* "a whole number from 1 to 64" */
char *sc_key_values(const ScKey *key);

/* The error for a key that `section` does not have, with the best guess at what was meant. */
bool sc_section_fail_unknown(const ScSection *section, const ScNode *key, const char *where,
                             GError **error);

extern const ScSection sc_workload_section, sc_machine_section, sc_table_section;
extern const ScSection sc_optimizer_section, sc_limits_section, sc_stack_section;
extern const ScSection sc_data_section, sc_feature_input_section, sc_dense_section;
extern const ScSection sc_hbm_section, sc_tensorcore_section, sc_own_program_section;
