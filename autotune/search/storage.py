"""Where a problem's study is kept, and under which name."""

from contextlib import suppress
from functools import lru_cache

import optuna
from optuna.storages import BaseStorage

from ...tiling.case import Case
from ...tiling.digest import digest
from ...tiling.errors import InputError
from ..options import Options
from ..records import key_of, stamp_of


def open_study(case: Case, options: Options) -> tuple[str, BaseStorage]:
    """The name of the problem's study, which is created if it is new, and its storage.

    The name changes with whatever changes the space or a trial's time, so only a study that still holds is resumed.
    """
    given, problem = options.storage, case.problem
    storage = storage_at(given) if isinstance(given, str) else given or optuna.storages.InMemoryStorage()
    limits = options.same_key, options.same_bits, options.max_cores, dict(options.pins)
    identity = digest([key_of(case), stamp_of(case), problem.context, limits])[:8]
    name = (
        f"{case.operator.name} {problem.describe()}"[:400] + f" on {case.platform.name}, {problem.context} ({identity})"
    )
    with suppress(optuna.exceptions.DuplicatedStudyError):
        study = optuna.create_study(storage=storage, study_name=name, sampler=optuna.samplers.RandomSampler())
        study.set_user_attr("problem", problem.to_json())
    return name, storage


@lru_cache(maxsize=1)
def storage_at(url: str) -> BaseStorage:
    """Connects, and creates Optuna's tables. A job does so before its workers start, which would race to."""
    from sqlalchemy.exc import SQLAlchemyError

    try:
        return optuna.storages.get_storage(url)
    except (SQLAlchemyError, ImportError, RuntimeError, ValueError, optuna.exceptions.OptunaError) as error:
        cause = str(getattr(error, "orig", None) or error).splitlines()[0].replace(url, "the URL")
        raise InputError(f"cannot use the storage: {cause}. It takes a URL such as sqlite:///studies.db") from None
