# The graph, and what is counted.

forms: function

_is_tracked(Tensor input) -> bool
_next_node_number() -> int
    = (int64_t)tl_next_node_number()
_count_flops(bool on) -> Status
_oldest_leaf(Tensor input) -> int
    = tl_oldest_leaf(input) == UINT64_MAX ? INT64_MAX : (int64_t)tl_oldest_leaf(input)
_takes_grad(Tensor input) -> bool
    = tl_oldest_leaf(input) != UINT64_MAX
_count_write(Tensor input) -> Status
_compute(Tensor input) -> Status
_node_output(Handle<tl_node> node, int output) -> Tensor
    = tl_node_output(node, (int)output)
_saved_count(Handle<tl_node> node) -> int
_saved_role(Handle<tl_node> node, int index) -> int
    = tl_saved_role(node, (int)index)

_forward_begin() -> int
_forward_end() -> Status
_set_forward_levels(int levels) -> int
    = tl_set_forward_levels((unsigned)levels)
_make_dual(Tensor primal, Tensor tangent, int level) -> Tensor
    = tl_make_dual(primal, tangent, (int)level)
_set_tangent(Tensor input, Tensor tangent, int level) -> Status
    = tl_set_tangent(input, tangent, (int)level)
_unpack_dual(Tensor input, int level) -> Pair
    = tl_unpack_dual(input, (int)level)
_pass_through(Tensor input) -> Tensor

_map_begin(int size, int randomness) -> int
    = tl_map_begin(size, (tl_randomness)randomness)
_map_end() -> Status
_mapped(Tensor input, int dim, int level) -> Tensor
_unmapped(Tensor input, int dim, int level) -> Tensor
_is_mapped(Tensor input, int level=0) -> bool
