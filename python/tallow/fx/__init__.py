"""A module's forward pass as a graph that can be read, edited and turned back into Python."""

from tallow.fx import passes as passes
from tallow.fx._symbolic_trace import PH, Tracer, symbolic_trace, wrap
from tallow.fx.graph import Graph
from tallow.fx.graph_module import GraphModule
from tallow.fx.interpreter import Interpreter, Transformer
from tallow.fx.node import Node, has_side_effect, map_arg
from tallow.fx.proxy import Proxy
from tallow.fx.subgraph_rewriter import replace_pattern

__all__ = [
    "PH", "Graph", "GraphModule", "Interpreter", "Node", "Proxy", "Tracer", "Transformer", "has_side_effect", "map_arg",
    "replace_pattern", "symbolic_trace", "wrap",
]  # fmt: skip
