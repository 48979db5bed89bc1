"""The transforms as functions. Each picks a kernel for its input: `resize` calls `resize_image`, `resize_mask`, ..."""

from tallow.vision.transforms.functional import InterpolationMode as InterpolationMode
from tallow.vision.transforms.functional import pil_modes_mapping as pil_modes_mapping
from tallow.vision.transforms.functional import pil_to_tensor as pil_to_tensor
from tallow.vision.transforms.functional import to_pil_image as to_pil_image
from tallow.vision.transforms.v2.functional._augment import *  # noqa: F403
from tallow.vision.transforms.v2.functional._color import *  # noqa: F403
from tallow.vision.transforms.v2.functional._deprecated import *  # noqa: F403
from tallow.vision.transforms.v2.functional._geometry import *  # noqa: F403
from tallow.vision.transforms.v2.functional._meta import *  # noqa: F403
from tallow.vision.transforms.v2.functional._misc import *  # noqa: F403
from tallow.vision.transforms.v2.functional._temporal import *  # noqa: F403
from tallow.vision.transforms.v2.functional._type_conversion import *  # noqa: F403
from tallow.vision.transforms.v2.functional._utils import is_pure_tensor as is_pure_tensor
from tallow.vision.transforms.v2.functional._utils import register_kernel as register_kernel
