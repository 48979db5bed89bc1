/* What the generated form of an elementwise program is made of. TALLOW_SHOW_KERNELS=1 prints some.
 *
 * A program becomes a struct with a member for each of its loads and stores, which holds the LANES elements of one row
 * that a thread takes at once. Its methods are load_fixed (the operands that do not change as the thread moves on),
 * load (the others), compute (one lane) and store. Among phases, recall and remember pass values on in `twins`. */
#pragma once
#include "fault.cuh"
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
    template <class Place, class Address> INLINE void fill(Place at, Address address) {
        if (HOW == DENSE && at.has(LANES - 1)) {
            values = *(const pack<T, COUNT> *)address(at.column);
            return;
        }
        UNROLLED for (int lane = 0; lane < COUNT; lane++)
            values.set(lane, *address(at.has(lane) ? at.column_of(lane) : at.column));
    }

    template <class Layout, class Place> INLINE void load(const Layout &args, int operand, Place at) {
        fill(at, [&](index_t column) { return args.template element<T>(operand, at.row, column); });
    }

    /* A bad index is reported, and stands for 0. */
    template <class Layout, class Place>
    INLINE void look_up(const Layout &args, int table, int indices, int constant, Place at) {
        lookup_job job;
        memcpy(&job, &args.constants[constant], sizeof job);
        fill(at, [&](index_t column) {
            int64_t given = *args.template element<int64_t>(indices, at.row, column);
            int64_t index = job.wrap && given < 0 ? given + job.bound : given;
            if ((uint64_t)index >= job.bound) report(job, given, job.bound, job.dim), index = 0;
            return args.template element<T>(table, at.row, column) + index * job.stride;
        });
    }

    template <int OTHER> INLINE void take(const pack<T, OTHER> &from) { values = from.template resized<COUNT>(); }
    template <int OTHER> INLINE void give(pack<T, OTHER> &to) const { to = values.template resized<OTHER>(); }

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
 * calls visit(program, place, number) to compute it, and stores it. The loads of UNROLL stops, which it numbers, are in
 * flight together; if the program is RESIDENT there are no more. If MIRRORED, rows are counted from the last. */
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
            visit(stops[i], moved_to(first + i * step), i);
            stops[i].store(args, moved_to(first + i * step));
        }
        if (Program::RESIDENT) break;
    }
}
