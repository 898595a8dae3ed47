from .compilation import kernel as kernel
from .compilation import unsigned as unsigned
from .threads import map_in_threads as map_in_threads
