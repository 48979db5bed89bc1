"""Other names of the convolutions' bases."""

from tallow.nn.modules import conv

_ConvTransposeMixin, _LazyConvXdMixin = conv._ConvTransposeNd, conv._LazyConv
