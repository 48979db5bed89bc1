# NCCL, for tallow.distributed. include/tallow/collective.h describes these.

forms: function

_communicator_id() -> str
_communicator_new(str id, int rank, int size, device device) -> Handle<tl_communicator>
_communicator_free(Handle<tl_communicator> communicator) -> None
_communicator_check(Handle<tl_communicator> communicator) -> Status
_all_reduce(Handle<tl_communicator> communicator, Tensors tensors, int how, bool same_shapes) -> Status
_reduce_to(Handle<tl_communicator> communicator, Tensors tensors, int how, int root) -> Status
_broadcast_from(Handle<tl_communicator> communicator, Tensors tensors, int root, bool same_shapes) -> Status
_all_gather(Handle<tl_communicator> communicator, Tensor whole, Tensor part) -> Status
_reduce_scatter(Handle<tl_communicator> communicator, Tensor part, Tensor whole, int how) -> Status
_exchange(Handle<tl_communicator> communicator, Tensors sent, ints to, Tensors received, ints sources) -> Status
