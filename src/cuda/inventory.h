/* What is known of the GPUs before the driver has started. Starting it would fix CUDA_VISIBLE_DEVICES, and keep forked
 * children from the GPUs, so these ask NVML. They report no failure. */
#ifndef TALLOW_CUDA_INVENTORY_H
#define TALLOW_CUDA_INVENTORY_H

/* How many GPUs the driver would find if it started now, or -1 if only it can tell. */
int inventory_count(void);

/* Compute capabilities, such as 86; both are 0 if no GPU is known. */
typedef struct {
    int lowest, highest;
} capability_range;

static inline void widen_range(capability_range *range, int capability) {
    if (!range->lowest || capability < range->lowest) range->lowest = capability;
    if (capability > range->highest) range->highest = capability;
}

/* Of all the machine's GPUs, since NVML does not number them as the driver does. */
capability_range inventory_capabilities(void);

#endif
