/* Instruction sets. Each file in simd/ is compiled once for each of them, and one is picked at run time. */
#ifndef TALLOW_CPU_ISA_H
#define TALLOW_CPU_ISA_H

#include "tallow/base.h"

#if defined(__x86_64__)
#define CPU_ISAS(X, argument) X(portable, argument) X(avx2, argument) X(avx512, argument)
#elif defined(__aarch64__)
#define CPU_ISAS(X, argument) X(portable, argument) X(neon, argument)
#else
#define CPU_ISAS(X, argument) X(portable, argument)
#endif

/* The best set that this processor has, or the one that TALLOW_CPU_ISA names: a position in CPU_ISAS. */
int cpu_isa(void);
const char *cpu_isa_name(void);

/* Whether AVX-512 is in use, and has its extension that multiplies pairs of bfloat16s. */
bool cpu_has_pairs(void);

/* Whether AMX can be used, which naming any set in TALLOW_CPU_ISA forbids. The first call asks the system for it. */
bool cpu_has_amx(void);

/* Whether float32 goes to that unit too, in pieces. It does not depend on the threads in use, so neither do the bits.
 */
bool cpu_splits_floats(void);

/* Fails if TALLOW_CPU_ISA names a set that is unknown or that this processor lacks. */
tl_status cpu_isa_check(void);

/* A file in simd/ exports one table, defined as `const type ISA_NAME(name)`. The build defines ISA as the set's name,
 * and one of ISA_PORTABLE, ISA_AVX2, ISA_AVX512 and ISA_NEON. */
#define ISA_NAME(name) ISA_JOIN(name, ISA)
#define ISA_JOIN(name, isa) ISA_PASTE(name, isa)
#define ISA_PASTE(name, isa) name##_##isa

/* In a header: declares those tables, and `name()`, which gives the one for this processor. */
#define ISA_TABLE(type, name)                                              \
    typedef type name##_table;                                             \
    CPU_ISAS(ISA_DECLARE, name)                                            \
    static inline const type *name(void) {                                 \
        static const type *const tables[] = {CPU_ISAS(ISA_ADDRESS, name)}; \
        return tables[cpu_isa()];                                          \
    }
#define ISA_DECLARE(isa, name) extern const name##_table name##_##isa;
#define ISA_ADDRESS(isa, name) &name##_##isa,

#endif
