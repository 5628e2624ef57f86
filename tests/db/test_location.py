"""Finding the store, and keeping its password out of sight."""

import logging
import socket
import sys
import traceback
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tiletune.db.interchange import read_records
from tiletune.db.location import locate
from tiletune.db.reader import open_reader
from tiletune.db.store import Store
from tiletune.tiling.errors import StoreError


def everything_said(error):
    """The text of an exception and of all that are chained to it, suppressed or not."""
    if error is None:
        return ""
    chained = everything_said(error.__cause__) + everything_said(error.__context__)
    return "".join(traceback.format_exception_only(error)) + repr(error) + chained


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_the_argument_then_the_environment_then_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setenv("TILETUNE_DB", "")
    assert locate(None).path.is_relative_to(tmp_path)
    monkeypatch.setenv("TILETUNE_DB", "~/team.db")
    assert locate(None).path == tmp_path / "team.db"
    assert locate("/given.db").path == Path("/given.db")
    assert list(tmp_path.iterdir()) == []


def test_spellings_of_one_file_are_equal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "a b.db"
    spellings = [path, "a b.db", "sqlite:///a%20b.db", f"sqlite+pysqlite:///{path}", locate(path)]
    assert {locate(spelling) for spelling in spellings} == {locate(path)}
    assert str(locate(path)) == str(path)


@pytest.mark.parametrize("url", ["sqlite://", "sqlite:///:memory:", "sqlite:///a.db?mode=ro", "a\0"])
def test_what_names_no_file_is_refused(url):
    with pytest.raises(StoreError):
        locate(url)


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_postgresql_is_reached_through_psycopg_3(scheme):
    location = locate(f"{scheme}://ann:hunter2@[::1]:5432/team?sslmode=require")
    assert location.url == "postgresql+psycopg://ann:hunter2@[::1]:5432/team?sslmode=require"
    assert str(location) == "postgresql://ann:***@[::1]:5432/team"
    assert "hunter2" not in repr(location)


def test_a_missing_driver_names_the_extra(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(StoreError, match=r"psycopg\[binary\]"):
        Store(f"postgresql://127.0.0.1:{closed_port}/team")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:a@hunter2@127.0.0.1/team",
        "postgresql://127.0.0.1:1/team?password=a@hunter2",
        "postgresql://127.0.0.1?password=a@hunter2",
        "postgresql://ann:hunter2/team",
        "postgresql:/ann:hunter2@127.0.0.1/team",
        "mysql://ann:hunter2@127.0.0.1/team",
        "sqlite://ann:hunter2@/team.db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(StoreError) as refusal:
        locate(url)
    assert "hunter2" not in everything_said(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "ann:hunter2@{}/team",
        "ann:a%40hunter2@{}/team",
        "ann:a/b#c:hunter2?@{}/team",
        "ann@{}/team?password=hunter2",
        "{}/team?sslpassword=hunter2&connect_timeout=2",
    ],
)
def test_an_unreachable_server_is_reported_without_its_password(address, closed_port, caplog):
    pytest.importorskip("psycopg")
    url = "postgresql://" + address.format(f"127.0.0.1:{closed_port}")
    caplog.set_level(logging.DEBUG)
    for name in ("sqlalchemy", "psycopg"):
        caplog.set_level(logging.DEBUG, name)
    for opener in (Store, open_reader, read_records):
        with pytest.raises(StoreError, match=f"127.0.0.1:{closed_port}/team: connection") as refusal:
            opener(url)
        assert "hunter2" not in everything_said(refusal.value) + caplog.text + repr(locate(url))


def test_a_password_that_the_driver_repeats_is_hidden():
    location = locate("postgresql://ann:one%20two@127.0.0.1/team?sslpassword=three")
    assert location.redact("one%20two, one two, three, team") == "***, ***, ***, team"


def test_a_rejected_login_is_reported_without_its_password(postgres):
    url = make_url(postgres).set(username="no_such_role", password="hunter2").render_as_string(False)
    with pytest.raises(StoreError, match="no_such_role") as refusal:
        Store(url)
    assert "hunter2" not in everything_said(refusal.value)
