#include "exec/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tallow/profile.h"

typedef struct record {
    tl_profile_record shown;
    tl_event *events[2]; /* around a launch on a GPU */
    struct record *next;
    char kernel[];
} record;

atomic_bool profiling;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *first, **last = &first;
static _Thread_local tl_profile_record call;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void free_events(tl_device device, tl_event *const events[2]) {
    for (int i = 0; i < 2; i++)
        if (events[i]) queue_of(device)->backend->event_free(events[i]);
}

/* A record for which there is no memory is left out. */
static void keep(tl_profile_record shown, tl_event *const events[2]) {
    static _Thread_local long thread;
    if (!thread) thread = syscall(SYS_gettid);
    size_t length = shown.kernel ? strlen(shown.kernel) + 1 : 0;
    record *r = malloc(sizeof *r + length);
    if (!r) {
        free_events(shown.device, events);
        return;
    }
    *r = (record){shown, {events[0], events[1]}, NULL};
    r->shown.thread = thread;
    if (length) r->shown.kernel = memcpy(r->kernel, shown.kernel, length);
    pthread_mutex_lock(&lock);
    *last = r;
    last = &r->next;
    pthread_mutex_unlock(&lock);
}

void profile_call_begins(const char *op) { call = (tl_profile_record){.op = op, .start = now()}; }

void profile_call_is_gradient(const char *op) { call.op = op, call.is_gradient = true; }

void profile_call_ends(void) {
    call.host_seconds = now() - call.start;
    if (call.op) keep(call, (tl_event *[]){NULL, NULL});
    call.op = NULL;
}

void describe_launch(char text[DESCRIPTION_BYTES], instruction *const *instructions, int count) {
    const size_t room = DESCRIPTION_BYTES;
    static const char *const forms[] = {"forward", "input gradient", "weight gradient"};
    const instruction *main = instructions[0];
    for (int i = 0; i < count; i++)
        if (instructions[i]->kind == DO_reduce) main = instructions[i];
    size_t used = snprintf(text, room, "%s", instruction_table[main->kind].name);
    for (int i = 0; i < count && used < room / 2; i++) {
        const instruction *it = instructions[i];
        bool shows = it->kind == DO_map && it->map.fn < FN_COUNT && (it->map.fn != FN_copy || count == 1);
        if (it->kind == DO_map && it->map.fn == STEP_LOAD) used += snprintf(text + used, room - used, " gather");
        if (shows) used += snprintf(text + used, room - used, " %s", scalar_fn_table[it->map.fn].name);
    }
    const conv_args *c = main->primitive.args;
    const matmul_args *m = main->primitive.args;
    snprintf(text + used, room - used, "|%s",
             is_fusable(main)          ? ints_str(as_ints(&main->shape))
             : main->kind == DO_matmul ? ints_str(SHAPE(m->batch, m->m, m->k, m->n))
             : main->kind == DO_conv   ? ints_str(SHAPE(c->batch, c->in_channels, c->window.in[2], c->out_channels,
                                                        c->window.kernel[2], c->window.stride[2]))
                                       : "");
    if (main->kind != DO_conv) return;
    const char *shape = format_text("%s", text + used);
    snprintf(text + used, room - used, " %s%s", forms[c->form], shape);
}

static tl_event *mark(const queue *q) {
    tl_event *event = q->backend->event_new ? q->backend->event_new(q->device.index, true) : NULL;
    if (event) (void)q->backend->event_record(event, q->stream);
    return event;
}

launch_record profile_launch_begins(const queue *q) {
    tl_event *event = mark(q);
    return (launch_record){event, now()};
}

void profile_launch_ends(const queue *q, launch_record begun, const char *op, const char *description,
                         const char *remark) {
    double seconds = now() - begun.start;
    tl_event *events[2] = {begun.event, mark(q)};
    int shape = (int)strcspn(description, "|");
    const char *text = format_text("%.*s%s%s", shape, description, remark, description + shape);
    if (call.op) op = call.op;
    keep((tl_profile_record){op ? op : "", text, q->device, 0, begun.start, seconds, begun.start, seconds, false, NULL},
         events);
}

static record *take_records(void) {
    pthread_mutex_lock(&lock);
    record *all = first;
    first = NULL;
    last = &first;
    pthread_mutex_unlock(&lock);
    return all;
}

tl_status tl_profile_start(void) {
    TRY(tl_flush());
    return atomic_exchange(&profiling, true) ? tl_fail(TL_ERR_ARGUMENT, "a profile is being recorded already") : TL_OK;
}

/* A GPU's clock is tied to the host's at its first launch. */
static void read_events(record *r, const record *origin) {
    double offset = 0, length = 0;
    if (tl_event_wait(r->events[1], NULL) == TL_OK &&
        tl_event_elapsed(origin->events[0], r->events[0], &offset) == TL_OK)
        (void)tl_event_elapsed(r->events[0], r->events[1], &length);
    r->shown.device_start = origin->shown.start + offset / 1e3;
    r->shown.device_seconds = length / 1e3;
}

tl_status tl_profile_stop(void (*visit)(const tl_profile_record *, void *), void *context) {
    tl_status status = tl_flush();
    profiling = false;
    const record *origins[QUEUE_COUNT] = {0};
    record *all = take_records();
    for (record *r = all; r; r = r->next) {
        const record **origin = &origins[queue_of(r->shown.device) - queues];
        if (r->events[0] && r->events[1]) read_events(r, *origin ? *origin : (*origin = r));
        char *bar = r->shown.kernel ? strchr(r->kernel, '|') : NULL;
        if (bar) *bar = 0;
        r->shown.shape = bar ? bar + 1 : "";
        visit(&r->shown, context);
    }
    for (record *r = all, *next; r; r = next) {
        next = r->next;
        free_events(r->shown.device, r->events);
        free(r);
    }
    return status;
}
