#include "tools/cli/ranks.h"

#include <stdio.h>
#include <string.h>

#ifdef SC_HAVE_MPI
#include <mpi.h>
#endif

#include "sim/base/status.h"
#include "tools/cli/output.h"

static int rank = 0, size = 1, on_host = 1;

int sc_ranks_rank(void)
{
    return rank;
}

int sc_ranks_size(void)
{
    return size;
}

int sc_ranks_on_host(void)
{
    return on_host;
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

void *sc_ranks_gather(const void *send, int64_t bytes, int64_t *received_bytes)
{
    g_autoptr(GPtrArray) to = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_autoptr(GPtrArray) from = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (int other = 0; other < size; other++) {
        g_ptr_array_add(to, g_byte_array_new());
        g_ptr_array_add(from, g_byte_array_new());
    }
    g_byte_array_append(to->pdata[0], send, (guint)bytes);
    sc_ranks_all_to_all(NULL, (GByteArray **)to->pdata, (GByteArray **)from->pdata);
    GByteArray *all = g_byte_array_new();
    for (int other = 0; other < size; other++) {
        const GByteArray *part = from->pdata[other];
        received_bytes[other] = part->len;
        g_byte_array_append(all, part->data, part->len);
    }
    return g_byte_array_free(all, FALSE);
}

static void keep_own(GByteArray *const *to, GByteArray **from)
{
    g_byte_array_append(g_byte_array_set_size(from[0], 0), to[0]->data, to[0]->len);
}

static int report_before_abort(const GError *error)
{
    sc_outputs_discard();
    fprintf(stderr, "error: rank %d: %s\n", rank, error->message);
    return sc_status_exit_code(sc_status_of(error));
}

#ifdef SC_HAVE_MPI

enum { PATIENCE_US = 5 * G_USEC_PER_SEC, POLL_US = 1000 };

/* Apart from the command's own traffic, which a failed rank has stopped taking part in. */
static MPI_Comm endings = MPI_COMM_NULL;

bool sc_ranks_start(GError **error)
{
    int64_t launched = launched_ranks();
    if (launched <= 1)
        return true;
    /* Open MPI would spend a fifth of a second looking for networks that one host does not need. */
    if (g_strcmp0(g_getenv("OMPI_COMM_WORLD_LOCAL_SIZE"), g_getenv("OMPI_COMM_WORLD_SIZE")) == 0 &&
        g_getenv("OMPI_COMM_WORLD_SIZE") != NULL)
        g_setenv("OMPI_MCA_pml", "ob1", FALSE);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &endings);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &on_host);
    MPI_Comm_free(&host);
    if (size > 1)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "started as one of %" G_GINT64_FORMAT " ranks, but MPI sees no others\n"
                "  use the mpirun of the MPI that scsim was built with, or srun --mpi=pmix",
                launched);
    return false;
}

void sc_ranks_allreduce(int64_t *values, int count, ScReduce operation)
{
    const MPI_Op operations[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    if (size > 1)
        MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, operations[operation],
                      MPI_COMM_WORLD);
}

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

void sc_ranks_all_to_all(void *unused G_GNUC_UNUSED, GByteArray *const *to, GByteArray **from)
{
    if (size == 1) {
        keep_own(to, from);
        return;
    }
    g_autofree int *sent = g_new(int, size), *received = g_new(int, size);
    for (int other = 0; other < size; other++) {
        if (to[other]->len > G_MAXINT)
            sc_ranks_abort(g_error_new(SC_ERROR, SC_STATUS_BAD_INPUT,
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

static void broadcast_error(int from, GError **error)
{
    int head[2] = {(int)sc_status_of(*error), *error != NULL ? (int)strlen((*error)->message) : 0};
    MPI_Bcast(head, 2, MPI_INT, from, endings);
    g_autofree char *message = rank == from && *error != NULL ? g_strdup((*error)->message)
                                                              : g_malloc0((gsize)head[1] + 1);
    MPI_Bcast(message, head[1], MPI_CHAR, from, endings);
    g_clear_error(error);
    g_set_error_literal(error, SC_ERROR, head[0], message);
}

bool sc_ranks_share_error(GError **error)
{
    if (size == 1)
        return true;
    static int first_failed; /* outlives a request that is given up */
    static MPI_Request request;
    first_failed = *error != NULL ? rank : size;
    MPI_Iallreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, endings, &request);
    /* Rank 0 gives up first, as it can write the report. */
    gint64 deadline = g_get_monotonic_time() + (rank == 0 ? PATIENCE_US / 2 : PATIENCE_US);
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        if (*error != NULL && g_get_monotonic_time() > deadline)
            return false;
        g_usleep(POLL_US);
    }
    if (first_failed < size)
        broadcast_error(first_failed, error);
    return true;
}

void sc_ranks_abort(const GError *error)
{
    int code = report_before_abort(error);
    if (size > 1)
        MPI_Abort(MPI_COMM_WORLD, code);
    exit(code);
}

void sc_ranks_finish(void)
{
    if (endings != MPI_COMM_NULL)
        MPI_Finalize();
}

#else

bool sc_ranks_start(GError **error)
{
    if (launched_ranks() <= 1)
        return true;
    g_set_error(error, SC_ERROR, SC_STATUS_BAD_INPUT,
                "started on several ranks, but this scsim was built without MPI\n"
                "  install libopenmpi-dev, then run: meson configure build -Dmpi=enabled");
    return false;
}

void sc_ranks_allreduce(int64_t *values G_GNUC_UNUSED, int count G_GNUC_UNUSED,
                        ScReduce operation G_GNUC_UNUSED)
{
}

void sc_ranks_all_to_all(void *unused G_GNUC_UNUSED, GByteArray *const *to, GByteArray **from)
{
    keep_own(to, from);
}

bool sc_ranks_share_error(GError **error G_GNUC_UNUSED)
{
    return true;
}

void sc_ranks_abort(const GError *error)
{
    exit(report_before_abort(error));
}

void sc_ranks_finish(void)
{
}

#endif
