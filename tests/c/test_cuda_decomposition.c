/* With no GPU: the kernel for small matrices compiles, for real and complex elements, for a thread and for a block. */
#include "fake_driver.h"

#include "core/decomposition.h"

int main(void) {
    stand_in_for_the_driver();
    if (library_open(TL_LIBRARY_NVRTC) != TL_OK) {
        printf("skipped: %s\n", tl_last_error());
        return SKIPPED;
    }
    setenv("TALLOW_CACHE_DIR", "/dev/null", 1); /* nothing is kept */
    CHECK_OK(cuda_decompose(streams[0], &(decomposition_args){FIND_SVD, TL_FLOAT32, .batch = 9, 20, 12}));
    CHECK_OK(cuda_decompose(streams[1], &(decomposition_args){SOLVE_TRIANGULAR, TL_COMPLEX128, .batch = 9, 3, 3}));
    for (int i = 0; i < 2; i++) cuda_backend.finish_launches(streams[i]); /* they wait for the compiler */
    CHECK(launches == 2);
    return check_status();
}
