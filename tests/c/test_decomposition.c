/* A GPU's block shares a small matrix among its threads. Here the host's threads play such a team, and must get the
 * bits that one thread gets alone. */
#include <float.h>
#include <pthread.h>
#include <stdatomic.h>
#include <tgmath.h>

#include "check.h"
#include "core/decomposition.h"
#include "core/error.h"
#include "cpu/small_matrices.h"

enum { TEAM = 3, LARGEST_SIDE = 7, ROOM = LARGEST_SIDE * LARGEST_SIDE };

static _Thread_local int member;
static pthread_barrier_t barrier;

static void wait_for_team(void) { pthread_barrier_wait(&barrier); }

static bool wait_for_any(bool flag) {
    static atomic_bool any;
    if (flag) any = true;
    wait_for_team();
    bool found = any;
    wait_for_team();
    any = false;
    wait_for_team();
    return found;
}

#define MEMBER member
#define WAIT wait_for_team
#define WAIT_FOR_ANY wait_for_any
#define R double
#define T double _Complex
#define TYPED(name) name
#define EPSILON DBL_EPSILON
#define CONJ conj
#define RE creal
#define IM cimag
#define ABS fabs
#pragma GCC diagnostic ignored "-Wunused-function"
#include "core/small_matrices.h"

typedef struct {
    T operands[DECOMPOSITION_OPERANDS][ROOM];
} arrays;

static decomposition_args shared_args;
static T scratch[4 * ROOM];

static void *play(void *number) {
    member = *(const int *)number;
    decompose_matrix(&shared_args, 0, scratch);
    return NULL;
}

static decomposition_args over(decomposition_args args, arrays *memory) {
    for (int i = 0; i < DECOMPOSITION_OPERANDS; i++) args.operands[i].data = (char *)memory->operands[i];
    return args;
}

static void test_a_team_gets_the_same_bits(decomposition_kind kind, int rows, int columns) {
    arrays alone = {0};
    T *a = alone.operands[MATRIX];
    for (int i = 0; i < ROOM; i++) a[i] = random_real(-1, 1) + random_real(-1, 1) * I, alone.operands[VALUES][i] = 0.3;
    for (int i = 0; (kind == FACTOR_CHOLESKY || kind == FIND_EIGH) && i < rows; i++)
        for (int j = 0; j <= i; j++) a[j + i * rows] = i == j ? 2 * rows : conj(a[i + j * rows]);
    arrays together = alone;
    decomposition_args args = {kind, TL_COMPLEX128, 1, rows, columns, columns - 1, .vectors = true, .full = true};
    shared_args = over(args, &alone);
    decompose_small(&shared_args, 0, 1, scratch);

    shared_args = over(args, &together);
    pthread_t threads[TEAM];
    int numbers[TEAM];
    for (int i = 0; i < TEAM; i++) numbers[i] = i, pthread_create(&threads[i], NULL, play, &numbers[i]);
    for (int i = 0; i < TEAM; i++) pthread_join(threads[i], NULL);
    CHECK(memcmp((const char *)&alone, (const char *)&together, sizeof alone) == 0);
}

int main(void) {
    static const decomposition_kind oblong[] = {FACTOR_LU, FACTOR_QR, FIND_SVD};
    pthread_barrier_init(&barrier, NULL, TEAM);
    for (int side = 2; side <= LARGEST_SIDE; side += side / 2) {
        test_a_team_gets_the_same_bits(FACTOR_CHOLESKY, side, side);
        test_a_team_gets_the_same_bits(FIND_EIGH, side, side);
        test_a_team_gets_the_same_bits(FORM_Q, LARGEST_SIDE, side);
        for (int i = 0; i < COUNT_OF(oblong); i++) {
            test_a_team_gets_the_same_bits(oblong[i], side, LARGEST_SIDE);
            test_a_team_gets_the_same_bits(oblong[i], LARGEST_SIDE, side);
        }
    }
    return check_status();
}
