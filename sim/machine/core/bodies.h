/* What the vector instructions compute. Each has one body, in elements.c or in vector.c, and the
 * program does not link without it. A body takes no time and checks no address: issue.c and
 * access.c do. */
#pragma once

#include <stddef.h>

#include "isa/isa.h"

typedef struct ScUnit ScUnit;
typedef struct ScOp ScOp;

typedef union {
    uint32_t u;
    int32_t i;
    float f;
} ScWord;

/* Works out `length` elements from those of one or two vectors, or of a vector and a scalar. For a
 * load, `lefts` is memory. For a store, `results` and `lefts` both are. */
typedef void (*ScElementLoop)(void *results, const void *lefts, const void *rights, uint32_t scalar,
                              size_t length);

/* Returns false after a fault. */
typedef bool (*ScVectorFunction)(ScUnit *tile, const ScOp *op);

/* Either loops, for a last operand that is a vector or a scalar, or a function. */
typedef struct {
    ScElementLoop of_vectors, with_scalar;
    ScVectorFunction function;
} ScVectorBody;

/* elements.c is built for any host, and again for AVX2. */
#define SC_OP(name, mnemonic, group, slot, ...)                                                    \
    SC_ONLY(VECTOR_SLOT, slot, extern const ScVectorBody sc_body_##name, sc_avx2_body_##name;)
#include "isa/instructions.def"
#undef SC_OP
