/* YAML as a tree whose nodes know their place. A tree never changes, so threads can share it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sim/base/arena.h"

enum {
    SC_YAML_MAX_BYTES = 8 << 20,
    SC_YAML_MAX_DEPTH = 32,
    SC_YAML_MAX_NODES = 500000, /* with every alias counted as a copy */
    SC_YAML_MAX_NAMES = 20000,  /* keys of one mapping, and anchors */
};

#define SC_NO_BREAK_SPACE "\xc2\xa0"

typedef enum { SC_NODE_NULL, SC_NODE_SCALAR, SC_NODE_LIST, SC_NODE_MAP } ScNodeKind;

typedef struct ScNode ScNode;
struct ScNode {
    ScNodeKind kind;
    int count;            /* of items */
    const char *text;     /* of a scalar */
    const ScNode **items; /* of a list, or a map's values */
    const ScNode **keys;  /* of a map */
    const char *source;   /* a file's name, or "--set" */
    int line;             /* from 1; 0 in a setting */
    bool quoted;          /* a scalar that is text, whatever it looks like */
    bool flow;            /* written with brackets or braces */
};

/* `source` must outlive the tree. With `is_setting`, nodes have no lines. */
const ScNode *sc_node_parse(ScArena *arena, const char *text, size_t length, const char *source,
                            bool is_setting, GError **error);

/* A path of "-" is standard input. */
const ScNode *sc_node_load(ScArena *arena, const char *path, GError **error);

/* `replacements` maps scalar nodes to other text for them. */
char *sc_node_write(const ScNode *root, GHashTable *replacements);

/* The index of a map's key, or -1. `map` may be NULL or of another kind. */
int sc_node_find(const ScNode *map, const char *key);

/* The value of a map's key; NULL if there is none, or it is null. */
const ScNode *sc_node_get(const ScNode *map, const char *key);

/* The same, or else `map`: the place to blame for a key that may have been left out. */
const ScNode *sc_node_blame(const ScNode *map, const char *key);

/* "shop.yaml:9", "--set", or for NULL "the default". */
char *sc_node_place(const ScNode *node, ScArena *arena);

/* Sets a bad_input error that begins with the node's place, if there is a node. Returns false. */
bool sc_node_fail(const ScNode *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef enum { SC_NUMBER_OK, SC_NUMBER_MALFORMED, SC_NUMBER_OVERFLOW } ScNumberResult;

/* 1024, 1_024, 0x400, 1024.0 and 1.024e3 are the same whole number. */
ScNumberResult sc_node_int(const ScNode *node, int64_t *value);
ScNumberResult sc_node_real(const ScNode *node, double *value);
bool sc_node_bool(const ScNode *node, bool *value);
