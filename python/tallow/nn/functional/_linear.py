"""Linear maps, tables of vectors, and distances."""

from tallow._C import cosine_similarity, pairwise_distance, pdist
from tallow._C import nn_bilinear as bilinear
from tallow._C import nn_embedding as embedding
from tallow._C import nn_embedding_bag as embedding_bag
from tallow._C import nn_linear as linear
from tallow._C import nn_one_hot as one_hot

__all__ = [
    "bilinear",
    "cosine_similarity",
    "embedding",
    "embedding_bag",
    "linear",
    "one_hot",
    "pairwise_distance",
    "pdist",
]
