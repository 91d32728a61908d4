#include "sim/machine/cluster.h"

#include <stdint.h>
#include <string.h>

int sc_cluster_first(const ScCluster *cluster, int rank, int count)
{
    int size = cluster != NULL ? cluster->size : 1;
    return (int)(((int64_t)count * rank + size - 1) / size);
}

GByteArray *sc_cluster_gather(const ScCluster *cluster, const void *bytes, size_t length)
{
    GByteArray *mine = g_byte_array_append(g_byte_array_new(), bytes, (guint)length);
    if (cluster == NULL)
        return mine;

    g_autofree GByteArray **to = g_new(GByteArray *, cluster->size);
    g_autofree GByteArray **from = g_new(GByteArray *, cluster->size);
    for (int rank = 0; rank < cluster->size; rank++) {
        to[rank] = mine;
        from[rank] = g_byte_array_new();
    }
    cluster->exchange(cluster->data, to, from);
    g_byte_array_set_size(mine, 0);
    for (int rank = 0; rank < cluster->size; rank++) {
        g_byte_array_append(mine, from[rank]->data, from[rank]->len);
        g_byte_array_unref(from[rank]);
    }
    return mine;
}

void sc_cluster_share(const ScCluster *cluster, void *items, int count, size_t item_bytes)
{
    if (cluster == NULL)
        return;
    size_t first = (size_t)sc_cluster_first(cluster, cluster->rank, count);
    size_t end = (size_t)sc_cluster_first(cluster, cluster->rank + 1, count);
    g_autoptr(GByteArray) all =
        sc_cluster_gather(cluster, (char *)items + first * item_bytes, (end - first) * item_bytes);
    memcpy(items, all->data, all->len);
}

void sc_cluster_sum(const ScCluster *cluster, uint64_t *numbers, size_t count)
{
    if (cluster == NULL || count == 0)
        return;
    g_autoptr(GByteArray) all = sc_cluster_gather(cluster, numbers, count * sizeof *numbers);
    const uint64_t *parts = (const uint64_t *)all->data;
    memset(numbers, 0, count * sizeof *numbers);
    for (size_t i = 0; i < count * (size_t)cluster->size; i++)
        numbers[i % count] += parts[i];
}
