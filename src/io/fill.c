/* Reading a file straight into a storage. Most of the time goes to fresh pages, which threads can take side by side. */
#include <errno.h>
#include <unistd.h>

#include "core/integer.h"
#include "core/threads.h"
#include "ops/op.h"

enum { PIECE_BYTES = 2 << 20, ENDS_EARLY = -1 };

typedef struct {
    int descriptor;
    int64_t offset, bytes;
    char *data;
    atomic_int error;
} reading;

static void read_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    reading *r = context;
    for (int64_t at = piece * PIECE_BYTES, end = min64(at + PIECE_BYTES, r->bytes); at < end && !r->error;) {
        ssize_t got = pread(r->descriptor, r->data + at, end - at, r->offset + at);
        if (got > 0) at += got;
        if (got == 0 || (got < 0 && errno != EINTR)) r->error = got ? errno : ENDS_EARLY;
    }
}

static tl_status read_pieces(void *data, void *context) {
    reading *r = context;
    r->data = data;
    parallel_for(round_up(r->bytes, PIECE_BYTES) / PIECE_BYTES, tl_num_threads(), read_piece, r);
    if (!r->error) return TL_OK;
    if (r->error == ENDS_EARLY) return tl_fail(TL_ERR_VALUE, "the file ends before the tensor is full");
    errno = r->error;
    return tl_fail(TL_ERR_FILE, "the file cannot be read: %s", strerror(errno));
}

tl_status tl_fill_from_file(tl_tensor *t, int descriptor, int64_t offset) {
    OP_RETURNING(tl_status, "load", t);
    REQUIRE(t->device.type == TL_CPU, TL_ERR_DEVICE, "the tensor is on %s, not on the CPU", device_str(t->device));
    return RESULT(exec_fill(t, read_pieces, &(reading){descriptor, offset, (int64_t)t->storage->bytes, NULL, 0}));
}
