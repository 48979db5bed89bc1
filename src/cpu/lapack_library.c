/* Finding a LAPACK. Python's wheels rename its routines, so that their copies cannot clash with another. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/error.h"
#include "core/loader.h"
#include "cpu/lapack.h"

typedef struct {
    const char *prefix, *suffix;
} spelling;

static const spelling spellings[] = {{"", ""}, {"scipy_", ""}, {"scipy_", "64_"}, {"", "64_"}};
static const char *const names[LAPACK_ROUTINE_COUNT][2] = {
#define LAPACK_NAMES(constant, real, complex) {real, complex},
    LAPACK_ROUTINES(LAPACK_NAMES)
#undef LAPACK_NAMES
};

/* The CPU queue's lock guards the opening. */
static struct {
    pid_t opener; /* 0 until it is open */
    bool is_wide;
    void *routines[LAPACK_ROUTINE_COUNT][4];
    int (*get_threads)(void);
    void (*set_threads)(int);
    int (*swap_own_threads)(int);
} lapack;

static void *find(void *handle, spelling as, const char *name) {
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s%s", as.prefix, name, as.suffix);
    return dlsym(handle, whole);
}

static bool bind_as(void *handle, spelling as) {
    for (int routine = 0; routine < LAPACK_ROUTINE_COUNT; routine++)
        for (int type = 0; type < 4; type++) {
            char name[16];
            snprintf(name, sizeof name, "%c%s_", "sdcz"[type], names[routine][type / 2]);
            if (!(lapack.routines[routine][type] = find(handle, as, name))) return false;
        }
    lapack.is_wide = *as.suffix != 0;
    lapack.get_threads = find(handle, as, "openblas_get_num_threads");
    lapack.set_threads = find(handle, as, "openblas_set_num_threads");
    lapack.swap_own_threads = dlsym(handle, "MKL_Set_Num_Threads_Local");
    return true;
}

static void *open_file(const char *path) {
    void *handle = dlopen(path, RTLD_LAZY);
    for (int i = 0; handle && i < COUNT_OF(spellings); i++)
        if (bind_as(handle, spellings[i])) return handle;
    return NULL;
}

/* A wheel adds a hash to the name of its copy, so `context` is a pattern. */
static void *open_matching(const char *folder, void *context) {
    char pattern[2 * PATH_MAX + 64], *end = pattern;
    for (const char *c = folder; *c; c++) { /* the folder's name is no pattern */
        if (strchr("*?[\\", *c)) *end++ = '\\';
        *end++ = *c;
    }
    snprintf(end, 64, "%s", (const char *)context);
    glob_t found = {0};
    void *handle = NULL;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; !handle && i < found.gl_pathc; i++) handle = open_file(found.gl_pathv[i]);
    globfree(&found);
    return handle;
}

/* docs/mathematics.md gives the order. */
static bool search(void) {
    static const char *const wheels[] = {"scipy_openblas32/lib/", "numpy.libs/", "scipy.libs/", NULL};
    const char *site = getenv("TALLOW_SITE_PATH");
    return open_under(site, wheels, open_matching, "lib*openblas*.so*") ||
           open_under(site, (const char *const[]){"../../", NULL}, open_matching, "liblapack.so.3") ||
           open_under(getenv("CONDA_PREFIX"), (const char *const[]){"lib/", NULL}, open_matching, "liblapack.so.3") ||
           open_file("libopenblas.so.0") || open_file("liblapack.so.3");
}

tl_status lapack_open(void) {
    if (lapack.opener) return TL_OK;
    const char *named = getenv("TALLOW_LAPACK");
    if (named && *named) {
        if (!open_file(named)) return tl_fail(TL_ERR_DEVICE, "TALLOW_LAPACK names no LAPACK that opens: %s", named);
    } else if (!search()) {
        return tl_fail(TL_ERR_DEVICE, "LAPACK (liblapack.so.3) was not found; run `pip install scipy-openblas32`, "
                                      "install the system's, or name its file in TALLOW_LAPACK");
    }
    lapack.opener = getpid();
    return TL_OK;
}

const char *lapack_path(void) { return library_holding(lapack.routines[GETRF][0]); }
bool lapack_is_wide(void) { return lapack.is_wide; }

/* After its own arguments, a routine takes the length of each text among them. That is always 1. */
void lapack_call(lapack_routine routine, tl_dtype dtype, const void **arguments) {
    typedef uintptr_t word;
    void (*call)(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word, word,
                 word) = lapack.routines[routine][2 * is_complex(dtype) + (real_dtype(dtype) == TL_FLOAT64)];
    word w[MOST_LAPACK_ARGUMENTS];
    for (int i = 0; i < MOST_LAPACK_ARGUMENTS; i++) w[i] = arguments[i] ? (word)arguments[i] : 1;
    call(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15], w[16],
         w[17]);
}

int lapack_use_threads(int count) {
    if (count > 1 && getpid() != lapack.opener) count = 1; /* GNU OpenMP would wait for the parent's threads */
    if (lapack.swap_own_threads) return lapack.swap_own_threads(count);
    if (!lapack.get_threads || !lapack.set_threads) return 1;
    int before = lapack.get_threads();
    if (before != count) lapack.set_threads(count);
    return before;
}
