/* How chips are joined: a mesh as near to a cube (or square) as their number allows, whose axes
 * close into rings where the slice is large enough. */
#pragma once

#include "config/machine.h"

enum { SC_AXES = 3, SC_LINKS = 2 * SC_AXES }; /* link = 2 * axis, + 1 for downward */

typedef struct {
    int extent[SC_AXES];
    bool wraps[SC_AXES];
} ScTopology;

ScTopology sc_topology(const ScMachineConfig *machine);

/* The chip at the far end of a link, or -1 at the edge of a mesh. */
int sc_topology_neighbour(const ScTopology *topology, int chip, int link);

/* The link that leads on toward another chip: one axis after another, the shorter way round. */
int sc_topology_route(const ScTopology *topology, int from, int to);

/* Hops between the two chips that are farthest apart. */
int sc_topology_diameter(const ScTopology *topology);
