"""Tune many problems into a store: in this process, on worker processes, or on a Dask cluster.

Start at `run_job`. `job` is the main loop, `order` says what is tuned when, and `workers` says where a task runs.
numba, Optuna and Dask load only once there is something to tune.
"""

from .job import run_job
from .ledger import Progress
from .workers import Tuner

__all__ = ["Progress", "Tuner", "run_job"]
