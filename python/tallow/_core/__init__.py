"""What makes up a tensor: the extension's ops, and the Python that completes them. The public modules stand on this."""

# ruff: noqa: F403
from tallow._C import *
from tallow._core import methods as methods
from tallow._core.arranging import *
from tallow._core.creation import *
from tallow._core.defaults import *
from tallow._core.dtypes import *
from tallow._core.exchange import *
from tallow._core.info import *
from tallow._core.legacy import *
from tallow._core.matrices import *
from tallow._core.printing import *
from tallow._core.settings import *
from tallow._core.sparse import *
from tallow._core.spectra import *
from tallow._core.storage import *
from tallow._types import *
