/* A simulated machine that lives across calls, for a program that drives the SparseCores itself,
 * as a JAX job does. The caller compiles operations, launches them on arrays that it owns, and
 * asks for a report whenever it likes. docs/machine-api.md has an example and every JSON key.
 *
 * Arrays are used in place, and only during the launch that they are passed to. Make one call at a
 * time on a machine; different machines are independent. */
#ifndef SCSIM_MACHINE_H
#define SCSIM_MACHINE_H

#include "scsim.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ScsimMachine ScsimMachine;

/* The request is a JSON object, such as {"set": ["machine.preset=v6e", "machine.devices=8"]}.
 * This always returns a machine. If the request was refused, every call on it fails. */
ScsimMachine *scsim_machine_new(const char *request);

/* Completes the trace and the XProf profile, if they were asked for. Returns 0, or -1 if they could
 * not be written. Afterwards the machine can still report, but not compile or launch. */
int scsim_machine_finish(ScsimMachine *machine);

/* Finishes the machine first, if that has not been done. */
void scsim_machine_free(ScsimMachine *machine);

/* Of the latest call to create, compile or launch: "ok", "spmem_overflow", "fault" and so on. The
 * machine stays usable after a failed compilation or launch. */
const char *scsim_machine_status(const ScsimMachine *machine);

/* The cause and the way out, or NULL if that call succeeded. Valid until the next call. */
const char *scsim_machine_error(const ScsimMachine *machine);

/* The hardware's figures as a JSON object, or NULL if the request was refused. */
const char *scsim_machine_describe(const ScsimMachine *machine);

/* The report of `scsim run` over all launches so far, with `launches`, and with the status of the
 * latest call. Free it with scsim_free. */
ScsimReport *scsim_machine_report(ScsimMachine *machine);

/* What has been printed and warned of since this was last called, races included, as the JSON
 * {"printed": TEXT, "warnings": [TEXT]}; NULL if that is nothing. Valid until the next call. */
const char *scsim_machine_messages(ScsimMachine *machine);

/* An operation's tile code as assembly, or NULL if there is none. Valid until the next call. */
const char *scsim_machine_listing(ScsimMachine *machine, int operation);

/* ---- Embedding operations ---- */

enum { SCSIM_MAX_SLOTS = 4 };

/* One device's arrays, laid out as jax-tpu-embedding lays them out. Each holds the parts of the
 * device's SparseCores one after the other. */
typedef struct {
    const int32_t *row_pointers, *embedding_ids, *sample_ids;
    const float *gains;
    float *table;                  /* [device_rows][width]; the backward pass updates it */
    float *slots[SCSIM_MAX_SLOTS]; /* likewise; the forward pass needs none */
    float *activations; /* [device_batch][width]: forward writes it, backward reads gradients */
} ScsimDeviceArrays;

/* What the job's preprocessing counted in a batch, before it dropped IDs or made minibatches. */
typedef struct {
    int64_t max_ids_per_partition, max_unique_ids_per_partition;
    int64_t required_buffer_size; /* per SparseCore */
    int64_t dropped_ids;
} ScsimHostStatistics;

typedef struct {
    const ScsimDeviceArrays *devices; /* one for each device of the machine */
    int32_t minibatches;              /* ignored unless compiled with minibatching */
    const float *hyperparameters;     /* of the backward pass, in the library's order */
    int32_t hyperparameter_count;
    const ScsimHostStatistics *statistics; /* NULL: count them in the buffers */
} ScsimEmbeddingLaunch;

/* Compiles the forward or the backward pass of one stack, which a JSON object describes. Returns
 * the operation's number, or -1 if it is refused, as when it does not fit in SPMEM or HBM. */
int scsim_machine_compile_embedding(ScsimMachine *machine, const char *operation);

/* Runs the operation on every device. Returns 0, or -1 on failure: buffers that break the compiled
 * limits are a fault. */
int scsim_machine_launch_embedding(ScsimMachine *machine, int operation,
                                   const ScsimEmbeddingLaunch *launch);

/* ---- Programs ---- */

/* The caller's memory for one of a program's external HBM buffers. */
typedef struct {
    const char *name;
    void *const *parts; /* one for each core, or for each device if the buffer is `shared` */
    int64_t bytes;      /* of each part: at least what the program declares */
} ScsimBuffer;

typedef struct {
    const ScsimBuffer *buffers; /* one for each external buffer */
    int32_t buffer_count;
    const int64_t *arguments; /* the sequencer's r1 onward */
    int32_t argument_count;
} ScsimProgramLaunch;

/* Assembles the program that a JSON object describes. Returns the operation's number, or -1. */
int scsim_machine_compile_program(ScsimMachine *machine, const char *operation);

/* Runs the program on every core. Returns 0, or -1 on failure. */
int scsim_machine_launch_program(ScsimMachine *machine, int operation,
                                 const ScsimProgramLaunch *launch);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
