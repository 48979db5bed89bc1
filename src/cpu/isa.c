#include "cpu/isa.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/error.h"

#define ISA_STRING(isa, unused) #isa,
static const char *const names[] = {CPU_ISAS(ISA_STRING, )};

static int best, chosen;
static bool is_named;
static char refused[64]; /* the value of TALLOW_CPU_ISA, if it cannot be followed */

/* Each set in CPU_ISAS includes those before it. */
static int detect(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? 2 : 1;
#else
    return COUNT_OF(names) - 1;
#endif
}

__attribute__((constructor(101))) static void choose(void) {
    chosen = best = detect();
    const char *asked = getenv("TALLOW_CPU_ISA");
    if (!asked || !*asked) return;
    is_named = true;
    for (int isa = 0; isa <= best; isa++) {
        if (strcmp(asked, names[isa]) != 0) continue;
        chosen = isa;
        return;
    }
    snprintf(refused, sizeof refused, "%s", asked);
}

int cpu_isa(void) { return chosen; }
const char *cpu_isa_name(void) { return names[chosen]; }

#if defined(__x86_64__)
/* The answers are remembered, as asking is slow in a virtual machine. */
bool cpu_has_pairs(void) {
    static _Atomic int known = -1;
    unsigned features = 0, unused;
    if (known < 0) known = __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && features >> 5 & 1;
    return known && chosen == 2;
}

bool cpu_has_amx(void) {
    enum { BFLOAT16_AND_TILES = 1 << 22 | 1 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    static _Atomic int known = -1;
    unsigned features = 0, unused;
    if (known < 0)
        known = !is_named && cpu_has_pairs() && __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) &&
                (features & BFLOAT16_AND_TILES) == BFLOAT16_AND_TILES &&
                syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
    return known;
}
#else
bool cpu_has_pairs(void) { return false; }
bool cpu_has_amx(void) { return false; }
#endif

static bool has_few_whole_cores(void) {
    enum { MOST_CORES = 4 };
    FILE *file = fopen("/sys/devices/system/cpu/smt/active", "r");
    bool has_siblings = file && fgetc(file) == '1';
    if (file) fclose(file);
    return !has_siblings && sysconf(_SC_NPROCESSORS_CONF) <= MOST_CORES;
}

/* The unit is held back when its neighbours are busy, and six products are then slower than the vectors' one. */
bool cpu_splits_floats(void) {
    static _Atomic int by_default = -1;
    if (by_default < 0) by_default = has_few_whole_cores();
    const char *asked = getenv("TALLOW_AMX_FLOAT32");
    return (asked && *asked ? strcmp(asked, "0") != 0 : by_default) && cpu_has_amx();
}

tl_status cpu_isa_check(void) {
    if (!*refused) return TL_OK;
    const char *usable = names[0];
    for (int isa = 1; isa < COUNT_OF(names) && isa <= best; isa++) usable = format_text("%s, %s", usable, names[isa]);
    return tl_fail(TL_ERR_DEVICE, "TALLOW_CPU_ISA is '%s', but this processor can use only: %s", refused, usable);
}
