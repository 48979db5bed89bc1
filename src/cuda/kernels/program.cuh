/* What the generated form of an elementwise program is made of. TALLOW_SHOW_KERNELS=1 prints some.
 *
 * A program becomes a struct with a member for each of its loads and stores, which holds the LANES elements of one row
 * that a thread takes at once. Its methods are load_fixed (the operands that do not change as the thread moves on),
 * load (the others), compute (one lane) and store. */
#pragma once
#include "layout.cuh"
#include "scalar_math.h"

/* A thread's lanes lie at column, column + gap and so on. Only if RAGGED can some of them be past the row's end. */
template <bool RAGGED> struct place {
    index_t row, column, gap, columns;

    INLINE index_t column_of(int lane) const { return column + lane * gap; }
    INLINE bool has(int lane) const { return !RAGGED || lane == 0 || column_of(lane) < columns; }
};

/* How an operand's lanes lie in memory: anywhere, side by side and aligned, or all at one address. */
enum access { STRIDED, DENSE, BROADCAST };

template <class T, access HOW, int LANES> struct lanes {
    static constexpr int COUNT = HOW == BROADCAST ? 1 : LANES;
    pack<T, COUNT> values;

    /* Lanes past the end repeat the first. */
    template <class Layout, class Place> INLINE void load(const Layout &args, int operand, Place at) {
        if (HOW == DENSE && at.has(LANES - 1)) {
            values = *(const pack<T, COUNT> *)args.template element<T>(operand, at.row, at.column);
            return;
        }
        UNROLLED for (int lane = 0; lane < COUNT; lane++)
            values.set(lane, *args.template element<T>(operand, at.row, at.has(lane) ? at.column_of(lane) : at.column));
    }

    template <class Layout, class Place> INLINE void store(const Layout &args, int operand, Place at) const {
        if (HOW == DENSE && at.has(LANES - 1)) {
            *(pack<T, COUNT> *)args.template element<T>(operand, at.row, at.column) = values;
            return;
        }
        UNROLLED for (int lane = 0; lane < COUNT; lane++) if (at.has(lane)) *
            args.template element<T>(operand, at.row, at.column_of(lane)) = values[lane];
    }
};

/* Moves from `at` DOWN the rows, or else along the columns, by `step` until `end`. At each stop it loads a program,
 * calls visit(program, place) to compute it, and stores it. The loads of UNROLL stops are in flight together. If
 * MIRRORED, rows are counted from the last. */
template <class Program, bool DOWN, bool MIRRORED = false, class Visit>
INLINE void sweep(const typename Program::arguments &args, typename Program::place at, index_t step, index_t end,
                  Visit visit) {
    auto moved_to = [=](index_t position) {
        if (MIRRORED) position = end - 1 - position;
        return typename Program::place{DOWN ? position : at.row, DOWN ? at.column : position, at.gap, at.columns};
    };
    Program fixed;
    fixed.load_fixed(args, at);
    ROLLED for (index_t first = DOWN ? at.row : at.column; first < end; first += Program::UNROLL * step) {
        Program stops[Program::UNROLL];
        UNROLLED for (int i = 0; i < Program::UNROLL; i++) {
            stops[i] = fixed;
            if (i == 0 || first + i * step < end) stops[i].load(args, moved_to(first + i * step));
        }
        UNROLLED for (int i = 0; i < Program::UNROLL; i++) {
            if (i > 0 && first + i * step >= end) break;
            visit(stops[i], moved_to(first + i * step));
            stops[i].store(args, moved_to(first + i * step));
        }
    }
}
