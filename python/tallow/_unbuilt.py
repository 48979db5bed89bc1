"""NOT BUILT: the parts of PyTorch that Tallow does not have.

Each name here can be imported, subclassed and used in an annotation, and raises NotImplementedError when it is called.
`hasattr` says no to any other. Libraries also import PyTorch's insides, which no list could follow. So an import also
succeeds if it is of something deep in what is not built, or of anything private when nothing would catch its failure;
and so does a file's top level when it reads a private name of what is not built.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
from abc import ABCMeta
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn

# Modules that are not built, with all below them.
MODULES = """
    _C._distributed_rpc _C._dynamo _C._functorch _custom_ops _decomp _dispatch _dynamo _export _functorch _guards
    _higher_order_ops _inductor _library _meta_registrations _prims _prims_common _refs _subclasses ao
    autograd.profiler_legacy classes distributed._composable distributed._functional_collectives distributed._shard
    distributed._symmetric_memory distributed._tensor distributed.algorithms distributed.autograd distributed.checkpoint
    distributed.device_mesh distributed.elastic distributed.fsdp distributed.launcher distributed.optim
    distributed.pipelining distributed.rpc distributed.tensor distributed.utils export._trace export.decomp_utils
    export.graph_signature export.passes fx._compatibility fx._lazy_graph_module fx._pytree fx._utils fx.experimental
    fx.immutable_collections fx.operator_schemas fx.passes fx.traceback jit._recursive jit.frontend nested
    nn.attention.bias nn.attention.experimental nn.attention.flex_attention nn.attention.varlen nn.intrinsic nn.qat
    nn.quantizable nn.quantized numa onnx._constants onnx._globals onnx._internal onnx._type_utils onnx.operators
    onnx.ops onnx.symbolic_helper onnx.symbolic_opset11 onnx.symbolic_opset9 onnx.utils onnx.verification ops package
    profiler._utils quantization testing._internal utils._python_dispatch utils._sympy utils.benchmark
    utils.data.datapipes utils.data.graph_settings utils.hipify utils.mkldnn utils.mobile_optimizer utils.viz
    vision.models.optical_flow vision.models.quantization vision.models.video
"""

_BETWEEN_GPUS = "broadcast broadcast_coalesced gather reduce_add reduce_add_coalesced scatter"
_FSDP = """
    BackwardPrefetch CPUOffload FullOptimStateDictConfig FullStateDictConfig FullyShardedDataParallel
    LocalOptimStateDictConfig LocalStateDictConfig MixedPrecision OptimStateDictConfig OptimStateKeyType
    ShardedOptimStateDictConfig ShardedStateDictConfig ShardingStrategy StateDictConfig StateDictSettings StateDictType
"""
_ON_OTHER_DEVICES = """
    Event Stream current_allocated_memory current_device current_stream device driver_allocated_memory
    get_device_capability get_device_name get_device_properties get_rng_state max_memory_allocated memory_allocated
    memory_reserved recommended_max_memory reset_peak_memory_stats set_device set_rng_state stream synchronize
"""
_QUANTISING = """
    DeQuantStub FakeQuantize HistogramObserver MinMaxObserver MovingAverageMinMaxObserver
    MovingAveragePerChannelMinMaxObserver ObserverBase PerChannelMinMaxObserver QConfig QuantStub QuantType QuantWrapper
    convert default_dynamic_qconfig default_observer default_qconfig default_weight_observer disable_fake_quant
    disable_observer enable_fake_quant enable_observer fake_quantize float_qparams_weight_only_qconfig fuse_modules
    fuser_method_mappings fx get_default_qat_qconfig get_default_qconfig observer prepare prepare_qat qconfig quant_type
    quantization_mappings quantize quantize_dynamic quantize_fx quantize_jit quantize_qat stubs utils
"""

# The missing names of each module, and of Tensor.
NAMES = {
    "": """AVG AggregationType DispatchKey PyTorchFileReader SUM ScriptClass SymBool TensorType col_indices_copy
        crow_indices_copy dequantize import_ir_module import_ir_module_from_buffer indices_copy
        merge_type_from_type_comment parse_ir parse_schema parse_type_comment quantize_per_channel quantize_per_tensor
        quantize_per_tensor_dynamic quantized_batch_norm quantized_max_pool1d quantized_max_pool2d sparse_bsc_tensor
        sparse_bsr_tensor unify_type_list values_copy AnyType BoolType ClassType DeviceObjType DictType FloatType
        FutureType IntType ListType NoneType NumberType OptionalType StringType TupleType UnionType""",
    "Tensor": """dequantize index int_repr ipu mtia q_per_channel_axis q_per_channel_scales q_per_channel_zero_points
        q_scale q_zero_point qscheme to_mkldnn to_padded_tensor to_sparse_bsc to_sparse_bsr xpu""",
    "_C": "Block DispatchKey FunctionSchema Graph Node ScriptFunction ScriptModule ScriptObject Value",
    "_C._functorch": "TransformType _add_batch_dim _remove_batch_dim get_interpreter_stack get_unwrapped",
    "_dynamo": "OptimizedModule explain export lookup_backend",
    "_dynamo.eval_frame": "OptimizedModule",
    "_dynamo.exc": "BackendCompilerFailed TorchDynamoException Unsupported",
    "_inductor": "aoti_compile_and_package aoti_load_package compile list_options standalone_compile",
    "_subclasses": "FakeTensor FakeTensorMode",
    "_subclasses.fake_tensor": "FakeTensor FakeTensorMode",
    "_subclasses.functional_tensor": "FunctionalTensor",
    "accelerator": "Graph get_device_capability",
    "ao": "nn ns pruning quantization",
    "ao.nn": "intrinsic qat quantizable quantized sparse",
    "ao.quantization": f"""{_QUANTISING} FakeQuantizeBase ObserverOrFakeQuantize QConfigMapping backend_config
        fuse_modules_qat get_default_qat_qconfig_mapping get_default_qconfig_mapping qconfig_mapping""",
    "autograd": "NestedIOFunction enforce_grad_layout_policy",
    "autograd.graph": """region_activation_memory_budget set_override_stale_capture_stream
        set_warn_on_accumulate_grad_stream_mismatch""",
    "autograd.profiler": "emit_itt emit_nvtx load_nvprof",
    "autograd.profiler_legacy": "profile",
    "backends.cuda": """SDPAParams blas_workspace_size cuFFTPlanCache cuFFTPlanCacheManager cublas_workspace_size
        cublaslt_workspace_size cufft_plan_cache preferred_rocm_fa_library""",
    "compiler": """keep_portable_guards_unsafe keep_tensor_guards_unsafe load_cache_artifacts load_compiled_function
        skip_all_guards_unsafe skip_guard_on_all_nn_modules_unsafe skip_guard_on_globals_unsafe
        skip_guard_on_inbuilt_nn_modules_unsafe""",
    "cuda": """CUDAPluggableAllocator GreenContext MemPool caching_allocator_alloc caching_allocator_delete
        caching_allocator_disabled caching_allocator_enable can_device_access_peer change_current_allocator check_error
        clock_rate cudart current_blas_handle current_solver_handle device_memory_used
        host_memory_stats host_memory_stats_as_nested_dict list_gpu_processes memory_snapshot
        memory_usage power_draw reset_accumulated_host_memory_stats reset_peak_host_memory_stats
        set_per_process_memory_fraction set_sync_debug_mode temperature use_mem_pool utilization""",
    "cuda.comm": _BETWEEN_GPUS,
    "cuda.profiler": "profile start stop",
    "distributed": """DeviceMesh FileStore GradBucket HashStore PrefixStore ProcessGroupGloo Reducer Store TCPStore
        all_gather_coalesced all_reduce_coalesced breakpoint init_device_mesh rendezvous shrink_group split_group""",
    "distributed.algorithms": "Join JoinHook Joinable ddp_comm_hooks join model_averaging",
    "distributed.checkpoint": """BytesStorageMetadata CheckpointException ChunkStorageMetadata DefaultLoadPlanner
        DefaultSavePlanner FileSystemReader FileSystemWriter HuggingFaceStorageReader HuggingFaceStorageWriter LoadPlan
        LoadPlanner Metadata ReadItem SavePlan SavePlanner StorageReader StorageWriter TensorStorageMetadata WriteItem
        api async_save default_planner filesystem format_utils hf_storage load load_sharded_optimizer_state_dict
        load_state_dict metadata optimizer planner planner_helpers resharding save save_state_dict staging state_dict
        state_dict_loader state_dict_saver storage utils""",
    "distributed.device_mesh": "DeviceMesh init_device_mesh",
    "distributed.fsdp": f"""{_FSDP} CPUOffloadPolicy FSDPModule MixedPrecisionPolicy OffloadPolicy UnshardHandle api
        fully_shard register_fsdp_forward_method sharded_grad_scaler""",
    "distributed.fsdp.fully_sharded_data_parallel": _FSDP,
    "distributed.fsdp.wrap": """CustomPolicy ModuleWrapPolicy always_wrap_policy enable_wrap lambda_auto_wrap_policy
        size_based_auto_wrap_policy transformer_auto_wrap_policy wrap""",
    "distributed.nn": "RemoteModule all_to_all gather reduce reduce_scatter scatter",
    "distributed.optim": """DistributedOptimizer PostLocalSGDOptimizer ZeroRedundancyOptimizer as_functional_optim
        optimizer utils zero_redundancy_optimizer""",
    "distributed.rpc": """BackendType RRef TensorPipeAgent TensorPipeRpcBackendOptions functions get_worker_info
        init_rpc remote rpc_async rpc_sync shutdown""",
    "distributed.tensor": """DTensor DeviceMesh debug device_mesh distribute_module distribute_tensor empty experimental
        full init_device_mesh ones rand randn zeros""",
    "distributed.tensor.parallel": """ColwiseParallel ParallelStyle PrepareModuleInput PrepareModuleInputOutput
        PrepareModuleOutput RowwiseParallel SequenceParallel api ddp fsdp loss_parallel parallelize_module style""",
    "export": "AdditionalInputs ExportGraphSignature ShapesCollection draft_export load save unflatten",
    "func": "rearrange",
    "fx.graph": "CodeGen",
    "fx.graph_module": "_USER_PRESERVED_ATTRIBUTES_KEY",
    "fx.subgraph_rewriter": "ReplacedPatterns replace_pattern_with_filters",
    "jit": "CompilationUnit Error RecursiveScriptModule ScriptFunction freeze load optimize_for_inference save",
    "library": "get_ctx register_torch_dispatch triton_op wrap_triton",
    "masked": "MaskedTensor as_masked_tensor masked_tensor maskedtensor",
    "mps": _ON_OTHER_DEVICES,
    "mtia": _ON_OTHER_DEVICES,
    "nested": "as_nested_tensor masked_select narrow nested_tensor nested_tensor_from_jagged to_padded_tensor",
    "nn.attention.flex_attention": """AuxOutput AuxRequest BlockMask FlexKernelOptions and_masks create_block_mask
        create_mask flex_attention noop_mask or_masks""",
    "nn.functional": "ScalingType SwizzleType scaled_grouped_mm scaled_mm",
    "nn.modules._functions": "CrossMapLRN2d SyncBatchNorm",
    "nn.parallel._functions": "Broadcast Gather ReduceAddCoalesced Scatter",
    "nn.parallel.comm": _BETWEEN_GPUS,
    "nn.quantized": """BatchNorm2d Conv1d Conv2d Conv3d DeQuantize Embedding FloatFunctional LayerNorm Linear
        QFunctional Quantize ReLU6 dynamic functional modules""",
    "onnx": "register_custom_op_symbolic select_model_mode_for_export unregister_custom_op_symbolic",
    "optim": "swap_in_optimizer_params_and_state",
    "package": "PackageExporter PackageImporter package_exporter package_importer",
    "quantization": _QUANTISING,
    "serialization": "register_package skip_data",
    "sparse": """SparseSemiStructuredTensor SparseSemiStructuredTensorCUSPARSELT SparseSemiStructuredTensorCUTLASS
        spsolve to_sparse_semi_structured""",
    "utils.benchmark": "Compare Measurement Timer utils",
    "utils.checkpoint": "DefaultDeviceType GraphExecGroup set_checkpoint_debug_enabled",
    "utils.data.datapipes.iter": "Batcher IterableWrapper Mapper Shuffler combinatorics",
    "utils.data.graph_settings": "apply_random_seed apply_sharding apply_shuffle_settings",
    "utils.mobile_optimizer": "optimize_for_mobile",
    "vision.datasets": """CLEVRClassification Caltech101 Caltech256 CelebA Cityscapes Country211 DTD EuroSAT FER2013
        FGVCAircraft Flickr30k Flickr8k Flowers102 FlyingChairs FlyingThings3D Food101 GTSRB HD1K HMDB51 INaturalist
        ImageNet Imagenette Kinetics Kitti KittiFlow LFWPairs LFWPeople LSUN LSUNClass MovingMNIST Omniglot
        OxfordIIITPet PCAM PhotoTour Places365 RenderedSST2 SBDataset SBU SEMEION STL10 SUN397 SVHN Sintel StanfordCars
        UCF101 USPS VOCDetection VOCSegmentation WIDERFace CREStereo CarlaStereo ETH3DStereo FallingThingsStereo
        InStereo2k Kitti2012Stereo Kitti2015Stereo Middlebury2014Stereo SceneFlowStereo SintelStereo""",
    "vision.models.optical_flow": "RAFT Raft_Large_Weights Raft_Small_Weights raft raft_large raft_small",
    "vision.models.quantization": """GoogLeNet_QuantizedWeights Inception_V3_QuantizedWeights
        MobileNet_V2_QuantizedWeights MobileNet_V3_Large_QuantizedWeights QuantizableResNet ResNet18_QuantizedWeights
        ResNet50_QuantizedWeights googlenet inception_v3 mobilenet_v2 mobilenet_v3_large resnet resnet18 resnet50
        resnext101_32x8d resnext101_64x4d shufflenet_v2_x0_5 shufflenet_v2_x1_0 shufflenet_v2_x1_5
        shufflenet_v2_x2_0""",
    "vision.models.video": """MC3_18_Weights MViT MViT_V1_B_Weights MViT_V2_S_Weights R2Plus1D_18_Weights R3D_18_Weights
        S3D S3D_Weights Swin3D_B_Weights Swin3D_S_Weights Swin3D_T_Weights SwinTransformer3d VideoResNet mc3_18 mvit
        mvit_v1_b mvit_v2_s r2plus1d_18 r3d_18 resnet s3d swin3d_b swin3d_s swin3d_t swin_transformer""",
    "xpu": _ON_OTHER_DEVICES,
    **dict.fromkeys(["nn", "nn.modules", "nn.modules.normalization"], "CrossMapLRN2d"),
    **{f"optim.{name}": name for name in ("adadelta", "adagrad", "adamax", "asgd", "nadam", "radam", "rmsprop")},
}

_PACKAGE = os.path.dirname(__file__) + os.sep
_IMPORTERS = ("importlib", __file__, *(_PACKAGE + part for part in ("__init__.py", "_alias", "_compat/__init__.py")))


def refuse(name: str) -> NoReturn:
    """Raises the error for something that is not built."""
    name = name.replace("torch.vision.", "torchvision.")
    error = NotImplementedError(f"Tallow does not have {name}")
    vars(error)["lacking"] = name
    raise error


def _called(path: str, first: object = None, *rest: object) -> Any:
    """Refuses, unless the call only registers something with the insides of a compiler, which will never ask for it."""
    if "._" not in path or not path.rpartition(".")[2].lstrip("_").startswith("register_"):
        refuse(path)
    return first if isinstance(first, FunctionType) else lambda decorated: decorated


class _Missing(ABCMeta):
    """The type of a missing name. It may stand for an enumeration or a module, so it has any capitalised attribute."""

    _path: str

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        return _called(cls._path, *args)

    def __getattr__(cls, name: str) -> Any:
        if not name[0].isupper():
            raise AttributeError(f"Tallow does not have {cls._path}, nor so its attribute {name!r}")
        return _missing(f"{cls._path}.{name}")

    def __getitem__(cls, item: object) -> Any:
        return cls


class Unlisted(ModuleType):
    """What an import statement found inside a module that is not built. It may stand for a function too."""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return _called(f"torch.{self.__name__.partition('.')[2]}", *args)

    def __or__(self, other: object) -> Any:
        return Any

    __ror__ = __getitem__ = __or__


_made: dict[str, Any] = {}


def _missing(path: str) -> Any:
    if path not in _made:
        name = path.rpartition(".")[2]
        bases = (Warning,) if name.endswith(("Error", "Exception", "Warning")) else ()  # so that it can be caught
        _made[path] = _Missing(name, bases, {"_path": path, "__module__": __name__, "__doc__": "Not built."})
    return _made[path]


def _is_unbuilt(path: str) -> bool:
    return any(f"{path}.".startswith(f"{root}.") for root in MODULES.split())


def _is_unguarded_import(or_attribute: bool = False) -> bool:
    """Whether the program is at an import statement that no `try` or `with` surrounds, and so is not asking.

    With `or_attribute`, so is one that reads an attribute outside any function, as it does while it is being imported.
    """
    frame = sys._getframe()
    while frame.f_back and any(part in frame.f_code.co_filename for part in _IMPORTERS):
        if frame.f_code.co_name == has_submodule.__name__:
            return False
        frame = frame.f_back
    import dis

    code, at = frame.f_code, frame.f_lasti
    wanted = ("IMPORT_", "LOAD_ATTR") if or_attribute and code.co_name == "<module>" else "IMPORT_"
    if not dis.opname[code.co_code[at]].startswith(wanted) or code.co_filename.startswith(_PACKAGE):
        return False
    return not any(entry.start <= at < entry.end for entry in dis.Bytecode(code).exception_entries)  # type: ignore[attr-defined]


def _is_wanted_inside(path: str) -> bool:
    """Constants are left out, since a missing name would pass for one that is true."""
    module, _, name = path.rpartition(".")
    is_private = "._" in path and not name.startswith("__") and not name.isupper()
    return is_private and _is_unguarded_import(or_attribute=_is_unbuilt(module.partition(".")[2]))


def offer_to_import(module: str) -> bool:
    """Says whether an import may find a module that is listed nowhere. A class it puts in the parent instead."""
    parent, _, name = module.rpartition(".")
    path = parent.partition(".")[2]
    is_closed = path in NAMES and "._" not in module and name not in NAMES[path].split()
    if (not _is_unbuilt(path) or is_closed or name.startswith("__")) and not _is_wanted_inside(module):
        return False
    if name.lstrip("_")[:1].isupper():
        setattr(sys.modules[parent], name, _missing(f"torch.{module.partition('.')[2]}"))
        return False
    return True


@functools.cache
def has_submodule(package: str, name: str) -> bool:
    """Whether a package that is built has a module of that name, loaded or not."""
    from importlib.util import find_spec

    is_package = "__path__" in vars(importlib.import_module(package)) and not _is_unbuilt(package.partition(".")[2])
    return is_package and name.isidentifier() and bool(find_spec(f"{package}.{name}"))


def lookup(module: str, name: str, is_last: bool = False) -> Any:
    """For a module's `__getattr__`: its submodule, or the missing name that it stands for, or else AttributeError."""
    inner = module.partition(".")[2]
    if (name == "__config__" or not name.startswith("__")) and has_submodule(f"tallow.{inner}".rstrip("."), name):
        return importlib.import_module(f"{module}.{name}")
    path = ".".join(filter(None, ["torch", inner, name]))
    is_deep = isinstance(sys.modules.get(module), Unlisted) and name[0].isupper()
    if name not in NAMES.get(inner, "").split() and not is_deep and not (is_last and _is_wanted_inside(path)):
        raise AttributeError(f"module {path.rpartition('.')[0]!r} has no attribute {name!r}")
    return _missing(path)


def tensor_methods() -> dict[str, Callable[..., NoReturn]]:
    """A method for each that Tensor lacks."""

    def missing(name: str) -> Callable[..., NoReturn]:
        def method(*args: Any, **keywords: Any) -> NoReturn:
            """Not built."""
            refuse(f"Tensor.{name}")

        return method

    return {name: missing(name) for name in NAMES["Tensor"].split()}
