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

/* The hops that are left to go. Each axis has 16 bits: twice its hops, plus 1 if they go downward.
 */
typedef uint64_t ScRoute;

enum { SC_ROUTE_AXIS_BITS = 16 };

/* One axis after another, the shorter way round. */
ScRoute sc_topology_route(const ScTopology *topology, int from, int to);

/* Not 0 while there are hops left. */
static inline uint64_t sc_route_hops(ScRoute route)
{
    return route & UINT64_C(0xfffefffefffe);
}

/* Returns the link of the next hop, and takes that hop off the route. */
static inline int sc_route_take_hop(ScRoute *route)
{
    int axis = __builtin_ctzll(sc_route_hops(*route)) / SC_ROUTE_AXIS_BITS;
    *route -= UINT64_C(2) << axis * SC_ROUTE_AXIS_BITS;
    return 2 * axis + (int)(*route >> axis * SC_ROUTE_AXIS_BITS & 1);
}

/* Hops between the two chips that are farthest apart. */
int sc_topology_diameter(const ScTopology *topology);
