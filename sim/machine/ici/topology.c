#include "sim/machine/ici/topology.h"

#include <stdlib.h>

/* The largest divisor of `count` whose `root`th power does not exceed it. */
static int shortest_side(int count, int root)
{
    int best = 1;
    for (int64_t side = 1; (root == 3 ? side * side * side : side * side) <= count; side++)
        if (count % side == 0)
            best = (int)side;
    return best;
}

ScTopology sc_topology(const ScMachineConfig *machine)
{
    ScTopology topology = {.extent = {1, 1, 1}};
    int dimensions = (int)machine->ici.dimensions;
    int left = (int)machine->chips;
    for (int axis = 0; axis < dimensions; axis++) {
        int axes_left = dimensions - axis;
        topology.extent[axis] = axes_left == 1 ? left : shortest_side(left, axes_left);
        left /= topology.extent[axis];
    }

    bool whole_cubes = true;
    for (int axis = 0; axis < dimensions; axis++) {
        topology.wraps[axis] = machine->ici.wrap_chips > 0 && topology.extent[axis] > 1 &&
                               topology.extent[axis] % machine->ici.wrap_chips == 0;
        whole_cubes = whole_cubes && topology.wraps[axis];
    }
    if (dimensions == 3 && !whole_cubes)
        topology.wraps[0] = topology.wraps[1] = topology.wraps[2] = false;
    return topology;
}

int sc_topology_neighbour(const ScTopology *topology, int chip, int link)
{
    int axis = link / 2;
    int step = 1;
    for (int lower = 0; lower < axis; lower++)
        step *= topology->extent[lower];
    int extent = topology->extent[axis];
    int here = chip / step % extent;
    int there = here + (link % 2 != 0 ? -1 : 1);
    if (topology->wraps[axis])
        there = (there + extent) % extent;
    return there < 0 || there >= extent ? -1 : chip + (there - here) * step;
}

ScRoute sc_topology_route(const ScTopology *topology, int from, int to)
{
    ScRoute route = 0;
    for (int axis = 0; axis < SC_AXES; axis++) {
        int extent = topology->extent[axis];
        int here = from % extent;
        int distance = to % extent - here, hops = abs(distance);
        /* Halfway round, odd chips turn the other way, which loads both directions alike. */
        bool turns = topology->wraps[axis] & (2 * hops + here % 2 > extent);
        hops += turns * (extent - 2 * hops);
        route |= (ScRoute)(2 * hops + ((distance < 0) ^ turns)) << axis * SC_ROUTE_AXIS_BITS;
        from /= extent;
        to /= extent;
    }
    return route;
}

int sc_topology_diameter(const ScTopology *topology)
{
    int hops = 0;
    for (int axis = 0; axis < SC_AXES; axis++)
        hops += topology->wraps[axis] ? topology->extent[axis] / 2 : topology->extent[axis] - 1;
    return hops;
}
