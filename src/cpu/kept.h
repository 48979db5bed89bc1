/* Weights that are kept in the form that the inner loops read, from their second use with the same contents on.
 * Whether a form is kept must change no bit of a result. */
#ifndef TALLOW_CPU_KEPT_H
#define TALLOW_CPU_KEPT_H

#include "core/backend.h"

/* All that a form depends on, beside the contents_id of the storage. */
typedef struct {
    enum { FORM_OF_PANELS, FORM_OF_TILES, FORM_OF_POINTS } kind;
    const void *weights;
    int64_t sizes[11];
} form_key;

typedef struct {
    void *data;     /* NULL if it is not kept */
    bool is_filled; /* or else the caller is to fill it */
} kept_form;

/* The form stays until kept_end, which is told whether it has been filled by then. One is in use at a time. */
kept_form kept_begin(contents_id of, const form_key *key, size_t bytes);
void kept_end(kept_form form, bool is_filled);

void kept_forget(const void *storage);

/* Frees them all, unless one is in use. */
void kept_clear(void);

#endif
