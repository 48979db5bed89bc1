/* The calling thread's autocast state. */
#ifndef TALLOW_CORE_AUTOCAST_H
#define TALLOW_CORE_AUTOCAST_H

#include "tallow/base.h"

typedef struct {
    tl_dtype dtypes[TL_DEVICE_TYPE_COUNT];
    bool exact_products;     /* float32 products are not rounded to TF32, whatever the setting */
    bool recurrent_products; /* the setting for recurrent layers says whether they are */
} autocast_state;

/* Switches autocast off, as it is in a backward pass and inside an op that has made its casts. */
autocast_state autocast_suspend(void);
void autocast_resume(autocast_state state);

bool wants_exact_products(void);
bool wants_recurrent_products(void);

#endif
