#include "core/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048, TEXT_BYTES = 384, TEXT_RING = 8 };

char tl_none_marker;

static _Thread_local struct {
    tl_status status;
    unsigned next_text;
    char message[MESSAGE_BYTES];
    char texts[TEXT_RING][TEXT_BYTES];
} errors;

tl_status tl_last_status(void) { return errors.status; }
const char *tl_last_error(void) { return errors.message; }

void error_blame(const char *op) {
    size_t length = strlen(errors.message);
    if (op && op != this_call.op && !strstr(errors.message, "(in the deferred"))
        snprintf(errors.message + length, MESSAGE_BYTES - length, " (in the deferred work of %s)", op);
}

tl_status tl_fail(tl_status status, const char *format, ...) {
    if (this_call.op && this_call.failed) return status;
    char message[MESSAGE_BYTES]; /* the arguments may include the previous message */
    int length = this_call.op ? snprintf(message, sizeof message, "%.200s: ", this_call.op) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length, format, arguments);
    va_end(arguments);
    memcpy(errors.message, message, strlen(message) + 1);
    this_call.failed = true;
    return errors.status = status;
}

tl_status fail_no_memory(size_t bytes) {
    return tl_fail(TL_ERR_MEMORY, "out of memory: cannot allocate %s", bytes_str((double)bytes));
}

static char *next_text(void) { return errors.texts[errors.next_text++ % TEXT_RING]; }

const char *format_text(const char *format, ...) {
    char *text = next_text();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

const char *ints_str(tl_ints values) {
    enum { ROOM_FOR_ONE = 32 };
    char *text = next_text();
    int length = snprintf(text, TEXT_BYTES, "("), shown = 0;
    for (; shown < values.count && length < TEXT_BYTES - ROOM_FOR_ONE; shown++)
        length += snprintf(text + length, TEXT_BYTES - length, "%s%" PRId64, shown ? ", " : "", values.items[shown]);
    snprintf(text + length, TEXT_BYTES - length, "%s)", shown < values.count ? ", ..." : "");
    return text;
}

const char *bytes_str(double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < COUNT_OF(units) - 1; unit++) bytes /= 1024;
    return format_text("%.*f %s", unit ? 2 : 0, bytes, units[unit]);
}

const char *device_str(tl_device where) {
    if (where.type == TL_CUDA) return where.index < 0 ? "cuda" : format_text("cuda:%d", where.index);
    return where.type == TL_META ? "meta" : "cpu";
}
