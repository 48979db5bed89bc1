/* Decompositions: by a kernel of Tallow's own for small matrices and for batches, and else by cuSOLVER. */
#include "cuda/kernel.h"

#include "core/decomposition.h"
#include "core/path.h"
#include "cuda/solver.h"

enum { TINY_SIDE = 8, SMALL_SIDE = 32, LARGEST_SIDE = 256, LARGEST_JACOBI_SIDE = 64, LONGEST_SIDE = 4096 };
enum { BLOCK = 2 * WARP, SHARED_UNIT = 16 << 10, MOST_SHARED = 48 << 10 };

/* The kernel takes as long for a batch as for one matrix, and cuSOLVER takes them in turn. */
static bool suits_own_kernel(const decomposition_args *args) {
    int64_t side = goes_by_columns(args) ? args->rows : short_side(args);
    int64_t length = goes_by_columns(args) ? side : long_side(args);
    if (!has_small_form(args)) return false;
    if (args->kind == SWAP_ROWS || length <= SMALL_SIDE) return true;
    return side <= (iterates(args) ? LARGEST_JACOBI_SIDE : LARGEST_SIDE) && length <= LONGEST_SIDE &&
           args->batch * SMALL_SIDE * TINY_SIDE >= side * length;
}

tl_status cuda_decompose(tl_stream *stream, const decomposition_args *args) {
    if (takes_path("cuda: decomposition by cuSOLVER", !suits_own_kernel(args))) return solver_decompose(stream, args);
    bool alone =
        takes_path("cuda: decomposition with a thread each", goes_by_columns(args) || long_side(args) <= TINY_SIDE);
    if (!alone) note_path("cuda: decomposition with a block each");
    int64_t team = alone ? 1 : BLOCK;
    SCRATCH scratch = {0};
    int64_t bytes = small_form_scratch(args) * itemsize(args->dtype);
    bool is_shared = takes_path("cuda: Jacobi's method in shared memory", !alone && bytes > 0 && bytes <= MOST_SHARED);
    if (bytes > 0 && !is_shared) TRY(cuda_allocate(stream, args->batch * bytes, &scratch));
    recipe what = {"decomposition",
                   NULL,
                   real_dtype(args->dtype),
                   true,
                   {{"KIND", args->kind},
                    {"COMPLEX", is_complex(args->dtype)},
                    {"TEAM", team},
                    {"BLOCK", BLOCK},
                    {"SHARED_BYTES", is_shared ? round_up(bytes, SHARED_UNIT) : 0}}};
    return run_recipe(stream, &what, args->batch * (goes_by_columns(args) ? args->columns : team),
                      ARGUMENTS(ARG(*args), ARG(scratch.data)));
}
