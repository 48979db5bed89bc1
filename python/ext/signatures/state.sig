# The state of the process, the thread and the devices.

forms: function

is_grad_enabled() -> bool
    = tl_grad_enabled()
    Whether this thread records ops for autograd.
get_default_dtype() -> dtype
    = tl_default_dtype()
    The dtype of floating-point tensors that are made without one.
set_default_dtype(dtype d) -> Status
    Sets the dtype of floating-point tensors that are made without one.
promote_types(dtype type1, dtype type2) -> dtype
    The smallest dtype that holds both.
can_cast(dtype from_, dtype to) -> bool
    Whether an in-place op may store a result of one dtype in a tensor of the other.
get_num_threads() -> int
    = tl_num_threads()
    How many threads CPU kernels use.
set_num_threads(int count) -> Status
    = tl_set_num_threads(count > INT32_MAX ? INT32_MAX : count < 0 ? -1 : (int)count)
    Sets how many threads CPU kernels use.

_version() -> str
_build_info() -> str
_get_setting(int setting) -> bool
_set_setting(int setting, bool on) -> None
_set_grad_enabled(bool on) -> bool
_autocast_dtype(device device) -> dtype?
    = tl_autocast_dtype(device.type)
_set_autocast(device device, dtype? dtype) -> Status
    = tl_set_autocast(device.type, dtype)
_hook_remove(Handle<tl_hook> hook) -> None
_hook_tell_unused(Handle<tl_hook> hook) -> None
_saved(Handle<tl_node> node, int index) -> Tensor?
_node_leaf(Handle<tl_node> node) -> Tensor?

_default_device() -> device
_set_default_device(device? device) -> None
_current_gpu() -> int
    = tl_current_device(TL_CUDA)
_set_current_device(device device) -> Status
_flush() -> Status
_profile_start() -> Status
_record_paths(bool on) -> None
_recorded_path(int index) -> str
_synchronize(device device) -> Status
_launch_count(device device) -> int
_reset_peak_memory(device device) -> Status
_empty_cache(device device) -> Status
_default_stream(device device) -> Handle<tl_stream>
_current_stream(device device) -> Handle<tl_stream>
_stream_new(device device, int priority) -> Handle<tl_stream>
_stream_adopt(device device, int native) -> Handle<tl_stream>
    = tl_stream_adopt(device, (void *)(intptr_t)native)
_expected_gpu_count() -> int
_gpu_is_open() -> bool
_stream_device(Handle<tl_stream> stream) -> device
_stream_native(Handle<tl_stream> stream) -> int
    = (int64_t)(intptr_t)tl_stream_native(stream)
_set_current_stream(Handle<tl_stream> stream) -> Status
_event_new(device device, bool timed) -> Handle<tl_event, tl_event_free>
_event_record(Handle<tl_event> event, Handle<tl_stream> stream) -> Status
_event_wait(Handle<tl_event> event, Handle<tl_stream>? stream) -> Status
_capture_begin(Handle<tl_stream> stream, int pool) -> Handle<tl_capture, tl_capture_free>
_capture_end(Handle<tl_capture> capture) -> Status
_capture_replay(Handle<tl_capture> capture) -> Status
_is_capturing(Handle<tl_stream> stream) -> bool
