/* Finding a block's item in a list_table. */
#pragma once
#include "layout.cuh"

template <class Layout> constexpr int OPERANDS_OF = sizeof(Layout::operands) / sizeof(Layout::operands[0]);

/* The item that this block belongs to, in a table whose items have so many addresses. */
template <int ADDRESSES> struct listed {
    static constexpr int HEAD = sizeof(list_item) / sizeof(uint64_t), WORDS = HEAD + ADDRESSES;
    uint32_t number, blocks;
    list_item head;

    static INLINE list_item head_of(const list_table &table, uint32_t number) {
        uint64_t place = table.words[number * WORDS + 1];
        return {table.words[number * WORDS], (uint32_t)place, (uint32_t)(place >> 32)};
    }

    INLINE listed(const list_table &table) : number(0) {
        ROLLED for (uint32_t end = table.count; end - number > 1;) {
            uint32_t middle = (number + end) / 2;
            if (head_of(table, middle).first_block <= blockIdx.x)
                number = middle;
            else
                end = middle;
        }
        head = head_of(table, number);
        blocks = (number + 1 < table.count ? head_of(table, number + 1).first_block : gridDim.x) - head.first_block;
    }

    /* A layout with the item's addresses, from its `first` on. */
    template <class Layout> INLINE Layout addressed(const list_table &table, Layout layout, int first) const {
        UNROLLED for (int i = 0; i < OPERANDS_OF<Layout>; i++) layout.operands[i].data =
            (void *)table.words[number * WORDS + HEAD + first + i];
        return layout;
    }
};
