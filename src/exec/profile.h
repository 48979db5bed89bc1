/* What tl_profile_start records. Callers look at `profiling` first, so that it costs nothing when it is off. */
#ifndef TALLOW_EXEC_PROFILE_H
#define TALLOW_EXEC_PROFILE_H

#include "exec/queue.h"

extern atomic_bool profiling;

void profile_call_begins(const char *op);
void profile_call_is_gradient(const char *op);
void profile_call_ends(void);

enum { DESCRIPTION_BYTES = 256 };

/* "map mul add", a bar, and what it runs over. */
void describe_launch(char text[DESCRIPTION_BYTES], instruction *const *instructions, int count);

typedef struct {
    tl_event *event;
    double start;
} launch_record;

launch_record profile_launch_begins(const queue *q);
void profile_launch_ends(const queue *q, launch_record begun, const char *op, const char *description,
                         const char *remark);

#endif
