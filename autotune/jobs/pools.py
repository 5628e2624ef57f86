from .workers import Workers as Pool
from .workers import default_jobs
from .workers import open_workers as open_pool

__all__ = ["Pool", "default_jobs", "open_pool"]
