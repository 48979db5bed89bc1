/* Fills an array of T from the distribution OP. Thread i turns Philox block counter + i into DRAWS neighbouring
 * elements: four from a word each, or two from two words each. */
#include "philox.cuh"

enum { UNIFORM, NORMAL, BERNOULLI, INTEGER };

typedef either<same<T, double>, double, float> real;

/* In [0, 1), from as many of the top bits as `real` can hold. */
INLINE real fraction(uint64_t bits) {
    return same<real, double> ? (real)(bits >> 11) * (real)0x1p-53 : (real)(uint32_t)(bits >> 40) * (real)0x1p-24;
}

/* Box and Muller's transform: two draws give two normals, of which this is the first or the second. */
INLINE real normal(uint64_t radius_bits, uint64_t angle_bits, bool second) {
    real above_zero = same<real, double> ? 1 - fraction(radius_bits)
                                         : ((real)(uint32_t)(radius_bits >> 32) + (real)0.5) * (real)0x1p-32;
    real radius = sqrt(-2 * log(above_zero)), turn = 2 * fraction(angle_bits);
    return radius * (second ? sinpi(turn) : cospi(turn));
}

INLINE T draw(const random_job &job, const uint64_t *bits, int i) {
    real a = job.a, b = job.b;
    if (OP == NORMAL) return cast<T>(fma(normal(bits[i & ~1], bits[i | 1], i & 1), b, a));
    if (OP == BERNOULLI) return cast<T>((int64_t)(bits[i] >> 32 < job.range));
    if (OP == INTEGER) return cast<T>((int64_t)(job.low + (job.range ? bits[i] % job.range : bits[i])));
    T value = cast<T>(fma(fraction(bits[i]), b - a, a));
    return widen(value) < b ? value : cast<T>(a); /* rounding may have reached the open end */
}

ENTRY(THREADS)(random_job job) {
    wait_for_earlier_kernels();
    uint64_t first = (uint64_t)thread_number() * DRAWS;
    if (first >= job.count) return;
    uint64_t counter = job.counter + thread_number() + (job.start ? job.start[1] : 0);
    uint4 block = philox<10>(job.start ? job.start[0] : job.seed, {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0});
    uint64_t words[] = {block.x, block.y, block.z, block.w}, bits[DRAWS];
    UNROLLED for (int i = 0; i < DRAWS; i++) bits[i] =
        DRAWS == 4 ? words[i] << 32 : words[2 * i] << 32 | words[2 * i + 1];

    pack<T, DRAWS> values;
    UNROLLED for (int i = 0; i < DRAWS; i++) values.set(i, draw(job, bits, i));
    T *out = (T *)job.out + first;
    if (first + DRAWS <= job.count && (uint64_t)out % alignof(pack<T, DRAWS>) == 0) {
        *(pack<T, DRAWS> *)out = values;
        return;
    }
    UNROLLED for (int i = 0; i < DRAWS; i++) if (first + i < job.count) out[i] = values[i];
}
