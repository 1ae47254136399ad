import logging
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("REL_DATA"):
        pytest.skip("REL_DATA does not name a folder of the public data sets")
    return Path(os.environ["REL_DATA"]).resolve()


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own cache; hub downloads are still shared."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", str(shared / "huggingface")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    from tests.tiny import save_bert

    save_bert(folder := tmp_path_factory.mktemp("bert"))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_modernbert(tmp_path_factory):
    from tests.tiny import save_modernbert

    save_modernbert(folder := tmp_path_factory.mktemp("modernbert"))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_xlnet(tmp_path_factory):
    from tests.tiny import save_xlnet

    save_xlnet(folder := tmp_path_factory.mktemp("xlnet"))
    return str(folder)


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    from tests.tiny import toy_rows, write_rows

    folder = tmp_path_factory.mktemp("toy")
    write_rows(folder / "train.jsonl", toy_rows(97))
    write_rows(folder / "test.jsonl", toy_rows(31, seed=1))
    return folder


@pytest.fixture(scope="session")
def toy_settings(tiny_bert):
    """With these a tiny encoder learns the toy data in under a second."""
    return {
        "plm": tiny_bert,
        "parser": "given",
        "epochs": 8,
        "lr": 5e-3,
        "precision": "fp32",
        "device": "cpu",
    }


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, toy_data, toy_settings):
    import rel

    return rel.train(toy_data, out=tmp_path_factory.mktemp("run") / "toy", **toy_settings).folder


@pytest.fixture
def command(capsys):
    """Run the command in this process. Gives its exit status, output and messages."""
    from rel.cli import main

    def run(*arguments, **flags):
        named = [
            part for name, value in flags.items() for part in ("--" + name.replace("_", "-"), value)
        ]
        capsys.readouterr()
        status = main([str(argument) for argument in (*arguments, *named)])
        return status, *capsys.readouterr()

    yield run
    log = logging.getLogger("rel")
    log.handlers, log.propagate, log.level = [], True, logging.NOTSET
