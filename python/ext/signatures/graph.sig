# The graph, and what is counted.

forms: function

_is_tracked(Tensor input) -> bool
_next_node_number() -> int
    = (int64_t)tl_next_node_number()
_count_flops(bool on) -> Status
