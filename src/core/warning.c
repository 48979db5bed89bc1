#include "core/warning.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/frame.h"

enum { MOST_WAITING = 8 };

atomic_int warnings_waiting;
static char *_Atomic waiting[MOST_WAITING];
static tl_status (*_Atomic handler)(const char *);

void tl_set_warning_handler(tl_status (*handle)(const char *message)) { handler = handle; }

void tl_warn(const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    int length = handler ? vasprintf(&message, format, arguments) : -1;
    va_end(arguments);
    if (length < 0) return;
    for (int i = 0; i < MOST_WAITING; i++) {
        if (!atomic_compare_exchange_strong(&waiting[i], &(char *){NULL}, message)) continue;
        warnings_waiting++;
        return;
    }
    free(message);
}

void deliver_warnings(void) {
    for (int i = 0; i < MOST_WAITING; i++) {
        char *message = atomic_exchange(&waiting[i], NULL);
        if (!message) continue;
        warnings_waiting--;
        tl_status (*handle)(const char *) = handler;
        if (handle && !this_call.failed) {
            outer_frame outer = frame_push();
            frame_pop(outer, handle(message));
        }
        free(message);
    }
}
