"""What help() says of the common layers and optimizers: it names every argument, and its examples hold."""

import doctest
import inspect
import re

import pytest
import torch
from torch import nn, optim

pytestmark = pytest.mark.tallow_only
COMMON = """
    Linear Conv1d Conv2d Conv3d ConvTranspose2d BatchNorm1d BatchNorm2d LayerNorm GroupNorm RMSNorm Dropout Embedding
    MaxPool2d AvgPool2d AdaptiveAvgPool2d Flatten Upsample ReLU LeakyReLU GELU SiLU Sigmoid Tanh Softmax LogSoftmax RNN
    LSTM GRU MultiheadAttention TransformerEncoderLayer TransformerEncoder TransformerDecoderLayer Sequential ModuleList
    CrossEntropyLoss NLLLoss MSELoss L1Loss BCELoss BCEWithLogitsLoss SGD Adam AdamW RMSprop Adagrad Adadelta
"""


@pytest.mark.parametrize("name", COMMON.split())
def test_help_names_each_argument_and_its_example_holds(name):
    kind = getattr(nn, name, None) or getattr(optim, name)
    arguments = {each for each in inspect.signature(kind).parameters if each[0] != "_"} - {"args", "kwargs"}
    assert arguments <= set(re.findall(r"\w+", kind.__doc__))
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {"torch": torch, "nn": nn, "optim": optim}, name, "", 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert (failed, attempted > 0) == (0, True)
