"""Optimizers and learning-rate schedules."""

from __future__ import annotations

import importlib
from types import ModuleType

from tallow.optim import lr_scheduler
from tallow.optim._adafactor import Adafactor
from tallow.optim._muon import Muon
from tallow.optim.adadelta import Adadelta
from tallow.optim.adagrad import Adagrad
from tallow.optim.adam import Adam
from tallow.optim.adamax import Adamax
from tallow.optim.adamw import AdamW
from tallow.optim.asgd import ASGD
from tallow.optim.lbfgs import LBFGS
from tallow.optim.nadam import NAdam
from tallow.optim.optimizer import Optimizer
from tallow.optim.radam import RAdam
from tallow.optim.rmsprop import RMSprop
from tallow.optim.rprop import Rprop
from tallow.optim.sgd import SGD
from tallow.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
]


def __getattr__(name: str) -> ModuleType:
    if name == "swa_utils":  # it needs all of nn
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
