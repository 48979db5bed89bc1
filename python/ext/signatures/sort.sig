# Sorting, order statistics, searching and counting.

forms: function method out

sort(Tensor input, int dim=-1, bool descending=False, *, bool? stable=False) -> Pair<values, indices>
    = ((void)stable, tl_sort(input, dim, descending))
    The values in order along a dimension, and where they were; equal ones always keep their order.
argsort(Tensor input, int dim=-1, bool descending=False, *, bool stable=False) -> Tensor
    = ((void)stable, tl_argsort(input, dim, descending))
    The positions that sort() gives.
topk(Tensor input, int k, int dim=-1, bool largest=True, bool sorted=True) -> Pair<values, indices>
    = ((void)sorted, tl_topk(input, k, dim, largest))
    The k largest or smallest values along a dimension, always in order, and where they were.
