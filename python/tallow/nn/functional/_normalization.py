"""Normalisation."""

from tallow._C import group_norm, layer_norm, rms_norm
from tallow._C import nn_batch_norm as batch_norm
from tallow._C import nn_instance_norm as instance_norm
from tallow._C import nn_local_response_norm as local_response_norm
from tallow._C import nn_normalize as normalize

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]
