"""Transforms of whole samples: an image and its masks, boxes and points get the same draw, and labels pass through."""

from tallow.vision._paths import formerly
from tallow.vision.transforms import AutoAugmentPolicy as AutoAugmentPolicy
from tallow.vision.transforms import InterpolationMode as InterpolationMode
from tallow.vision.transforms.v2 import functional as functional
from tallow.vision.transforms.v2._augment import *  # noqa: F403
from tallow.vision.transforms.v2._auto_augment import *  # noqa: F403
from tallow.vision.transforms.v2._color import *  # noqa: F403
from tallow.vision.transforms.v2._container import *  # noqa: F403
from tallow.vision.transforms.v2._deprecated import *  # noqa: F403
from tallow.vision.transforms.v2._geometry import *  # noqa: F403
from tallow.vision.transforms.v2._meta import *  # noqa: F403
from tallow.vision.transforms.v2._misc import *  # noqa: F403
from tallow.vision.transforms.v2._temporal import *  # noqa: F403
from tallow.vision.transforms.v2._transform import Transform as Transform
from tallow.vision.transforms.v2._type_conversion import *  # noqa: F403
from tallow.vision.transforms.v2._utils import *  # noqa: F403

formerly(__name__, "_sample", "_transforms")
