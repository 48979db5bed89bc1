/* A distance and its gradient, for both devices. This file is compiled as C and by NVRTC, so it includes nothing: its
 * reader supplies distance.h, the type `real`, ALWAYS_INLINE, m_fabs, m_copysign, m_sqrt and m_pow. */
#ifndef TALLOW_CORE_DISTANCE_MATH_H
#define TALLOW_CORE_DISTANCE_MATH_H

/* Takes in the gap between two points along one coordinate. A total starts from 0. */
ALWAYS_INLINE real with_gap(int norm, real order, real total, real gap) {
    real size = m_fabs(gap);
    if (norm == NORM_MAX) return size > total || size != size ? size : total;
    if (norm == NORM_0) return total + (real)(gap != 0);
    return total + (norm == NORM_1 ? size : norm == NORM_2 ? gap * gap : m_pow(size, order));
}

ALWAYS_INLINE real distance_of(int norm, real order, real total) {
    return norm == NORM_2 ? m_sqrt(total) : norm == NORM_OTHER ? m_pow(total, 1 / order) : total;
}

/* What all the coordinates of a pair share of its gradient. Points that coincide pass none on. */
ALWAYS_INLINE real pair_weight(int norm, real order, real distance, real grad) {
    if (norm == NORM_0 || distance == 0) return 0;
    return norm == NORM_2 ? grad / distance : norm == NORM_OTHER ? grad / m_pow(distance, order - 1) : grad;
}

ALWAYS_INLINE real gap_grad(int norm, real order, real distance, real weight, real gap) {
    if (norm == NORM_2) return gap * weight;
    real slope = norm == NORM_OTHER ? weight * m_pow(m_fabs(gap), order - 1) : weight;
    if (norm == NORM_MAX) slope = m_fabs(gap) == distance ? slope : 0;
    return gap == 0 ? 0 : m_copysign((real)1, gap) * slope;
}

#endif
