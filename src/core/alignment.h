/* The primitive behind connectionist temporal classification. This file is compiled as C and by NVRTC, so it includes
 * nothing: its reader supplies the integer types. */
#ifndef TALLOW_CORE_ALIGNMENT_H
#define TALLOW_CORE_ALIGNMENT_H

/* Adds up the probabilities of the paths that spell each sequence's labels, in logarithms. A path stands at one of the
 * places from 0 to the sequence's length: on the blank that comes before the label of that number, or on that label.
 *
 * All arrays are dense. The tables, (2, steps, batch, places), are for the gradient, and may both be NULL. Their first
 * halves have the paths up to and with a step, and their second halves the paths from there on, without it. What lies
 * outside a sequence is impossible. */
typedef struct alignment_args {
    int dtype; /* float32 or float64 */
    int64_t steps, batch, classes, places, blank;
    const void *scores;     /* (steps, batch, classes) */
    const int64_t *labels;  /* (batch, places); one that is no class is read as the blank */
    const int64_t *lengths; /* (2, batch): each sequence's steps, and then its labels, which are fewer than `places` */
    void *on_blanks, *on_labels;
    void *ends; /* (batch, 2): the whole paths that end on the last blank, and on the last label */
} alignment_args;

/* Way 1 is the same recursion as way 0, with the steps and the places taken from their ends. Of `count` of either, this
 * is the one that comes at a position. What lies beyond them stays where it is. */
static inline int64_t in_way(int way, int64_t position, int64_t count) {
    return way && position < count ? count - 1 - position : position;
}

/* The class of the label that comes at a position, or -1 if there is none. */
static inline int64_t label_at(const alignment_args *args, int way, int64_t sequence, int64_t position) {
    int64_t length = args->lengths[args->batch + sequence];
    if (position < 0 || position >= length) return -1;
    int64_t label = args->labels[sequence * args->places + in_way(way, position, length)];
    return label >= 0 && label < args->classes ? label : args->blank;
}

#endif
