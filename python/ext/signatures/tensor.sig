# What a tensor is, conversions, and writes.

forms: method

size(Tensor input, int dim) -> int
    = entry_at(tl_sizes(input), dim)
    The shape, or the size of one dimension.
size(Tensor input, int? dim=None) -> Size
    = ((void)dim, tl_sizes(input))
stride(Tensor input, int dim) -> int
    = entry_at(tl_strides(input), dim)
    The steps, in elements, between neighbours along each dimension, or along one.
stride(Tensor input, int? dim=None) -> ints
    = ((void)dim, tl_strides(input))
storage_offset(Tensor input) -> int
    Where the first element lies in the storage.
dim|ndimension(Tensor input) -> int
    = tl_ndim(input)
    The number of dimensions.
numel(Tensor input) -> int  [function method]
    The number of elements.
nelement(Tensor input) -> int
    = tl_numel(input)
    The number of elements.
element_size(Tensor input) -> int
    = (int64_t)tl_dtype_size(tl_dtype_of(input))
    The bytes that one element takes.
is_floating_point(Tensor input) -> bool  [function method]
    = tl_dtype_is_floating(tl_dtype_of(input))
    Whether the elements are floats.
is_complex(Tensor input) -> bool  [function method]
    = tl_dtype_is_complex(tl_dtype_of(input))
    Whether the elements are complex numbers.
is_signed(Tensor input) -> bool  [function method]
    = tl_dtype_is_signed(tl_dtype_of(input))
    Whether the elements can be negative.
is_contiguous(Tensor input, *, format memory_format=contiguous_format) -> bool
    Whether the elements lie without gaps in that order.
is_same_size(Tensor input, Tensor other) -> bool  [function method]
    = tl_ndim(input) == tl_ndim(other) && memcmp(tl_sizes(input).items, tl_sizes(other).items, tl_ndim(input) * sizeof(int64_t)) == 0
    Whether the two have one shape.
is_pinned(Tensor input) -> bool
    Whether the memory is page-locked.
_storage_id(Tensor input) -> int
    = (int64_t)(intptr_t)tl_storage_id(input)
_storage_nbytes(Tensor input) -> int
    = (int64_t)tl_storage_bytes(input)
_storage_bytes(Tensor input) -> Tensor
    = storage_bytes(input)

# Copies from the host are always safe to overlap with it, so non_blocking changes nothing.
to(Tensor input, device? device=None, dtype? dtype=None, bool non_blocking=False, bool copy=False, *, format? memory_format=None) -> Tensor
    = tl_to(input, device, dtype, copy, memory_format)
    The tensor on another device or in another dtype or order; itself if nothing changes.
to(Tensor input, dtype dtype, bool non_blocking=False, bool copy=False, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, dtype, copy, memory_format)
to(Tensor input, Tensor other, bool non_blocking=False, bool copy=False, *, format? memory_format=None) -> Tensor
    = tl_to(input, tl_device_of(other), tl_dtype_of(other), copy, memory_format)
type_as(Tensor input, Tensor other) -> Tensor
    = tl_to(input, tl_device_of(other), tl_dtype_of(other), false, TL_PRESERVE_FORMAT)
    The tensor with the dtype and device of another.
cpu(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, HOST, TL_DTYPE_AUTO, false, memory_format)
    The tensor on the CPU.
cuda(Tensor input, device? device=None, bool non_blocking=False, *, format? memory_format=None) -> Tensor
    = tl_to(input, gpu_or_current(device, input), TL_DTYPE_AUTO, false, memory_format)
    The tensor on a GPU.
double(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_FLOAT64, false, memory_format)
    The tensor as float64.
float(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_FLOAT32, false, memory_format)
    The tensor as float32.
half(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_FLOAT16, false, memory_format)
    The tensor as float16.
bfloat16(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_BFLOAT16, false, memory_format)
    The tensor as bfloat16.
long(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_INT64, false, memory_format)
    The tensor as int64.
int(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_INT32, false, memory_format)
    The tensor as int32.
short(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_INT16, false, memory_format)
    The tensor as int16.
char(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_INT8, false, memory_format)
    The tensor as int8.
byte(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_UINT8, false, memory_format)
    The tensor as uint8.
bool(Tensor input, *, format? memory_format=None) -> Tensor
    = tl_to(input, SAME_DEVICE, TL_BOOL, false, memory_format)
    The tensor as bool.
contiguous(Tensor input, *, format memory_format=contiguous_format) -> Tensor
    The tensor with its elements in that order, copied if they are not.
clone(Tensor input, *, format? memory_format=None) -> Tensor  [function method]
    A copy, through which gradients flow.
pin_memory(Tensor input) -> Tensor
    The tensor in page-locked memory, from which a GPU copies faster.

copy_(Tensor input, Operand other, bool non_blocking=False) -> Tensor
    = tl_copy_(input, other)
    Overwrites the tensor with another, broadcast and converted.
fill_(Tensor input, Operand value) -> Tensor  [function method]
    Sets every element to a value.
zero_(Tensor input) -> Tensor  [function method]
    Sets every element to zero.
resize_(Tensor input, ints... size, *, format? memory_format=None) -> Tensor
    Gives the tensor a new contiguous shape, with more memory if it needs that.
resize_as_(Tensor input, Tensor the_template, *, format memory_format) -> Tensor
    = tl_resize_as_(input, the_template, memory_format)
    Gives the tensor the shape of another.
resize_as_(Tensor input, Tensor the_template, *, format? memory_format=None) -> Tensor
    = tl_resize_(input, tl_sizes(the_template), memory_format)
_set_(Tensor input, Tensor source) -> Tensor
_store(Tensor out, Tensor result) -> Tensor  [function]

detach(Tensor input) -> Tensor  [function method]
    The same memory without its history.
detach_(Tensor input) -> Tensor  [function method]
    Cuts the tensor off from its history.
requires_grad_(Tensor input, bool requires_grad=True) -> Tensor
    = after(tl_set_requires_grad(input, requires_grad), input)
    Says whether ops on the tensor are recorded.
retain_grad(Tensor input) -> Status
    Makes a result keep its gradient, as a leaf does.
record_stream(Tensor input, Handle<tl_stream> stream) -> Status
    Keeps the memory from reuse until a stream is done with it.

_fill_from_file(Tensor input, int descriptor, int offset) -> Status [function]
