from .activations import ACTIVATIONS as ACTIVATIONS
from .network import Network as Network
from .network import Neuron as Neuron
from .network import Scale as Scale
from .primitives import direct_network as direct_network
