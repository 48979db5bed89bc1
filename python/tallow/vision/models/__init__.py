"""Classifiers, detectors and segmenters whose parameters have torchvision's names, so that its weights load."""

from tallow.vision.models import _utils as _utils
from tallow.vision.models import detection as detection
from tallow.vision.models import feature_extraction as feature_extraction
from tallow.vision.models import mobilenet as mobilenet
from tallow.vision.models import segmentation as segmentation
from tallow.vision.models._api import Weights as Weights
from tallow.vision.models._api import WeightsEnum as WeightsEnum
from tallow.vision.models._api import get_model as get_model
from tallow.vision.models._api import get_model_builder as get_model_builder
from tallow.vision.models._api import get_model_weights as get_model_weights
from tallow.vision.models._api import get_weight as get_weight
from tallow.vision.models._api import list_models as list_models
from tallow.vision.models.alexnet import *  # noqa: F403
from tallow.vision.models.convnext import *  # noqa: F403
from tallow.vision.models.densenet import *  # noqa: F403
from tallow.vision.models.efficientnet import *  # noqa: F403
from tallow.vision.models.googlenet import *  # noqa: F403
from tallow.vision.models.inception import *  # noqa: F403
from tallow.vision.models.maxvit import *  # noqa: F403
from tallow.vision.models.mnasnet import *  # noqa: F403
from tallow.vision.models.mobilenetv2 import *  # noqa: F403
from tallow.vision.models.mobilenetv3 import *  # noqa: F403
from tallow.vision.models.regnet import *  # noqa: F403
from tallow.vision.models.resnet import *  # noqa: F403
from tallow.vision.models.shufflenetv2 import *  # noqa: F403
from tallow.vision.models.squeezenet import *  # noqa: F403
from tallow.vision.models.swin_transformer import *  # noqa: F403
from tallow.vision.models.vgg import *  # noqa: F403
from tallow.vision.models.vision_transformer import *  # noqa: F403
