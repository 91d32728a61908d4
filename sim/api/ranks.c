/* The processes of a job that mpirun or srun started. Otherwise MPI is never initialised. */
#include <string.h>

#ifdef SC_HAVE_MPI
#include <mpi.h>
#endif

#include "sim/api/call.h"
#include "sim/base/message.h"

struct ScRanks {
    ScCluster cluster;
    int on_host; /* the ranks that share this host */
#ifdef SC_HAVE_MPI
    /* Errors travel apart from the command's own traffic, which a failed rank has left. */
    MPI_Comm errors;
    MPI_Request request;
    int first_failed;
#endif
};

const ScCluster *sc_call_cluster(const ScCall *call)
{
    return call->ranks != NULL ? &call->ranks->cluster : NULL;
}

int sc_call_rank(const ScCall *call)
{
    return call->ranks != NULL ? call->ranks->cluster.rank : 0;
}

int sc_ranks_on_host(const ScRanks *ranks)
{
    return ranks != NULL ? ranks->on_host : 1;
}

/* How many processes the launcher started: Open MPI's, MPICH's or Slurm's. */
static int64_t launched_ranks(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_getenv(names[i]);
        if (value != NULL)
            return g_ascii_strtoll(value, NULL, 10);
    }
    return 1;
}

#ifdef SC_HAVE_MPI

enum { PATIENCE_US = 5 * G_USEC_PER_SEC, POLL_US = 1000 };

/* Each rank's bytes lie where they are, so each has a type that holds its address. */
static MPI_Datatype type_at(const GByteArray *bytes)
{
    MPI_Aint address = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Get_address(bytes->data, &address);
    MPI_Type_create_hindexed_block(1, (int)bytes->len, &address, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void all_to_all(void *data, GByteArray *const *to, GByteArray **from)
{
    const int size = sc_call_cluster(data)->size;
    g_assert(size > 1);
    g_autofree int *sent = g_new(int, size), *received = g_new(int, size);
    for (int other = 0; other < size; other++) {
        if (to[other]->len > G_MAXINT)
            sc_ranks_abort(data,
                           g_error_new(SC_ERROR, SC_STATUS_BAD_INPUT,
                                       "one exchange between ranks exceeds 2 GiB; use more ranks"));
        sent[other] = (int)to[other]->len;
    }
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);

    g_autofree MPI_Datatype *types = g_new(MPI_Datatype, 2 * (size_t)size);
    g_autofree int *offsets = g_new0(int, size);
    for (int other = 0; other < size; other++) {
        types[other] = type_at(to[other]);
        types[size + other] = type_at(g_byte_array_set_size(from[other], (guint)received[other]));
        sent[other] = sent[other] > 0;
        received[other] = received[other] > 0;
    }
    MPI_Alltoallw(MPI_BOTTOM, sent, offsets, types, MPI_BOTTOM, received, offsets, types + size,
                  MPI_COMM_WORLD);
    for (int i = 0; i < 2 * size; i++)
        MPI_Type_free(&types[i]);
}

bool sc_ranks_start(ScCall *call, GError **error)
{
    int64_t launched = launched_ranks();
    int started = 0, provided = 0;
    if (launched <= 1)
        return true;
    MPI_Initialized(&started);
    if (started)
        return sc_bad_input(error, "\"mpi\" is for a process that has not used MPI yet");
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    ScRanks *ranks = call->ranks = g_new0(ScRanks, 1);
    ranks->cluster = (ScCluster){.exchange = all_to_all, .data = call};
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks->cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks->cluster.size);
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks->errors);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks->on_host);
    MPI_Comm_free(&host);
    return ranks->cluster.size > 1 ||
           sc_bad_input(error,
                        "started as one of %" G_GINT64_FORMAT " ranks, but MPI sees no others\n"
                        "  use the mpirun of the MPI that scsim was built with, or srun --mpi=pmix",
                        launched);
}

static void broadcast_error(const ScRanks *ranks, GError **error)
{
    const int from = ranks->first_failed;
    int head[2] = {(int)sc_status_of(*error), *error != NULL ? (int)strlen((*error)->message) : 0};
    MPI_Bcast(head, 2, MPI_INT, from, ranks->errors);
    g_autofree char *message = ranks->cluster.rank == from && *error != NULL
                                   ? g_strdup((*error)->message)
                                   : g_malloc0((gsize)head[1] + 1);
    MPI_Bcast(message, head[1], MPI_CHAR, from, ranks->errors);
    g_clear_error(error);
    g_set_error_literal(error, SC_ERROR, head[0], message);
}

bool sc_ranks_share_error(ScRanks *ranks, GError **error)
{
    if (ranks == NULL)
        return true;
    const int rank = ranks->cluster.rank;
    ranks->first_failed = *error != NULL ? rank : ranks->cluster.size;
    MPI_Iallreduce(MPI_IN_PLACE, &ranks->first_failed, 1, MPI_INT, MPI_MIN, ranks->errors,
                   &ranks->request);
    /* Rank 0 gives up first, as it can write the report. */
    gint64 deadline = g_get_monotonic_time() + (rank == 0 ? PATIENCE_US / 2 : PATIENCE_US);
    int done = 0;
    while (MPI_Test(&ranks->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        if (*error != NULL && g_get_monotonic_time() > deadline)
            return false;
        g_usleep(POLL_US);
    }
    if (ranks->first_failed < ranks->cluster.size)
        broadcast_error(ranks, error);
    return true;
}

void sc_ranks_abort(ScCall *call, const GError *error)
{
    g_autofree char *line =
        g_strdup_printf("error: rank %d: %s\n", sc_call_rank(call), error->message);
    sc_outputs_abandon(call, NULL);
    if (call->hooks.write != NULL)
        call->hooks.write(call->hooks.data, SCSIM_STANDARD_ERROR, line, strlen(line));
    MPI_Abort(MPI_COMM_WORLD, sc_status_exit_code(sc_status_of(error)));
}

void sc_ranks_finish(ScRanks *ranks)
{
    if (ranks != NULL)
        MPI_Finalize();
    g_free(ranks);
}

#else

bool sc_ranks_start(ScCall *call G_GNUC_UNUSED, GError **error)
{
    return launched_ranks() <= 1 ||
           sc_bad_input(error,
                        "started on several ranks, but this scsim was built without MPI\n"
                        "  install libopenmpi-dev, then run: meson configure build -Dmpi=enabled");
}

bool sc_ranks_share_error(ScRanks *ranks G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

void sc_ranks_abort(ScCall *call G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
}

void sc_ranks_finish(ScRanks *ranks G_GNUC_UNUSED)
{
}

#endif
