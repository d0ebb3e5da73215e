from . import custom_dists as custom_dists
from . import data as data
from . import geometry as geometry
from . import inference as inference
from . import models as models
from . import plotting as plotting
from . import reporting as reporting
from . import steps as steps
from .inference import diagnose as diagnose
from .inference import sample as sample
from .reporting import report as report

__version__: str
