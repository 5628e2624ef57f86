"""Records to store, a place for a store on each backend, and child processes."""

import multiprocessing
import os
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url

from tiletune.db.location import locate
from tiletune.db.record import Key, Policy, Record, Stamp

NOBODY = 65534
DETAILS = {"rule_harm": None, "speedup_range": [1.5, 2.5], "bound_us": 0.1, "unconfirmed": [], "timed_out": False}
DETAILS |= {"reason": "1 of 48 cores busy → 48", "seed": 2**64 - 1, "notes": [None, 0.1]}


@pytest.fixture(scope="session")
def make_record():
    def make(*sizes, op="Scale", kind="float16", platform="chip", **changes):
        record = Record(
            key=Key(op, kind, sizes, platform),
            policy=Policy(same_key=False, min_gain=3.0, verified="data"),
            stamp=Stamp("simulated", "r1", "s1", "c1"),
            time_us=10.0,
            rule_time_us=20.1,
            tiling_key=700000001001100,
            block_dim=48,
            data=b"\x00\x01\xff",
            template="rows",
            knobs={"tile": 4096, "cores": 48},
            problem={"op": op, "shapes": [list(sizes)]},
            details=DETAILS | changes.pop("details", {}),
            created="2025-01-01T00:00:00+00:00",
        )
        return replace(record, **changes)

    return make


@pytest.fixture(scope="session")
def run_sql():
    """Commit statements behind the store's back."""

    def run(db, *statements):
        location = locate(db)
        engine = create_engine(location.url or f"sqlite:///{location.path}")
        with engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)
        engine.dispose()

    return run


@pytest.fixture
def postgres(run_sql):
    """The URL of a schema of this test's own."""
    server = os.environ.get("TILETUNE_TEST_POSTGRES")
    if not server:
        pytest.skip("no PostgreSQL server: set TILETUNE_TEST_POSTGRES, or run under .ci/postgres")
    schema = f"test_{uuid.uuid4().hex}"
    run_sql(server, f"CREATE SCHEMA {schema}")
    yield make_url(server).update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(False)
    run_sql(server, f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture(params=["path", "postgres"], ids=["sqlite", "postgres"])
def db(request):
    """A place where there is no store yet."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def contents():
    """Every file of a folder, byte for byte."""
    return lambda folder: {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def fork():
    """Start a function in a child, which gets a pipe to send on. Returns the process and the pipe's other end."""
    import tiletune.db.migrations  # noqa: F401  (once here, not in every child)

    context = multiprocessing.get_context("fork")
    started = []

    def start(work, *arguments):
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=work, args=(sender, *arguments))
        process.start()
        sender.close()
        started.append(process)
        return process, receiver

    yield start
    for process in started:
        process.kill()
        process.join()


@pytest.fixture
def in_child(fork):
    """The result of a function that is run in a child; its exception is raised here."""

    def child(pipe, work):
        try:
            pipe.send(work())
        except Exception as error:
            pipe.send(error)

    def run(work):
        process, pipe = fork(child, work)
        assert pipe.poll(60), "the child hangs"
        result = pipe.recv()
        process.join()
        if isinstance(result, Exception):
            raise result
        return result

    return run


@pytest.fixture
def public_folder():
    """A folder that any user may enter, as `tmp_path` is not."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        yield folder
        folder.chmod(0o755)


@pytest.fixture
def read_only(public_folder, in_child):
    """Make `public_folder` and its files read-only, then run a function as a user whom that binds."""

    def unprivileged(work):
        if os.geteuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        return work()

    def run(work, folder_mode=0o555):
        for file in public_folder.iterdir():
            file.chmod(0o444)
        public_folder.chmod(folder_mode)
        return in_child(lambda: unprivileged(work))

    return run
