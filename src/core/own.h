/* In a shared library each use of a thread-local variable is a call, which gcc makes again rather than keep its result.
 */
#ifndef TALLOW_CORE_OWN_H
#define TALLOW_CORE_OWN_H

/* The same address, of which the compiler no longer knows where it came from. */
static inline void *found_once(void *address) {
    __asm__("" : "+r"(address));
    return address;
}

#endif
