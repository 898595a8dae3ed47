from ._workers import add_worker_arguments as add_worker_arguments
from ._workers import on_workers as on_workers
