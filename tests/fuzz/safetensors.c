/* A libFuzzer harness for the safetensors reader. From the repository's root:
 *
 *     cmake -S . -B build/fuzz -G Ninja -DCMAKE_C_COMPILER=clang -DTALLOW_SANITIZE=ON -DTALLOW_FUZZ=ON
 *     cmake --build build/fuzz
 *     build/fuzz/fuzz_safetensors -dict=tests/fuzz/safetensors.dict -max_total_time=600 -rss_limit_mb=1024
 *
 * Whatever the reader accepts must be readable, and must come back the same from a file that Tallow writes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tallow/tallow.h"

static char path[] = "/tmp/tallow-fuzz-XXXXXX";

static void require(bool holds) {
    if (holds) return;
    fprintf(stderr, "%s\n", tl_last_error());
    abort();
}

static void remove_file(void) { unlink(path); }

static void check_round_trip(const tl_safetensors *file, const char *name) {
    tl_tensor *t = tl_safetensors_read(file, name, (tl_device){TL_CPU, 0});
    require(tl_safetensors_save(path, &name, TL_TENSORS(t), tl_safetensors_metadata(file)) == TL_OK);
    tl_safetensors *copy = tl_safetensors_open(path);
    tl_tensor *again = tl_safetensors_read(copy, name, (tl_device){TL_CPU, 0});
    void *before, *after;
    require(tl_data(t, &before) == TL_OK && tl_data(again, &after) == TL_OK && tl_numel(again) == tl_numel(t));
    require(tl_numel(t) == 0 || memcmp(before, after, tl_numel(t) * tl_dtype_size(tl_dtype_of(t))) == 0);
    tl_safetensors_close(copy);
    tl_release(again);
    tl_release(t);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    close(mkstemp(path));
    return atexit(remove_file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *out = fopen(path, "wb");
    require(out && fwrite(data, 1, size, out) == size && fclose(out) == 0);
    tl_safetensors *file = tl_safetensors_open(path);
    require(file || tl_last_status() == TL_ERR_VALUE);
    for (int64_t i = 0; i < tl_safetensors_count(file); i++) check_round_trip(file, tl_safetensors_name(file, i));
    tl_safetensors_close(file);
    return 0;
}
