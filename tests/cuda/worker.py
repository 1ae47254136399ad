"""Runs commands on the stand-in device: a JSON request a line in, and a JSON report a line out."""

import io
import json
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest
import torch

from rel.cli import main
from rel.training import loop
from tests.cuda.stand_in import WAITS, cuda_device


def run(arguments, has_bf16, killed=False):
    """killed: as soon as the first checkpoint has been saved."""
    backward, average, save = loop._Backward.__call__, loop.Optimiser.average, loop.save_progress
    steps = []

    def begin_step(*given):
        WAITS.clear()
        return backward(*given)

    def end_step(*given):
        average(*given)
        steps.append(list(WAITS.elements()))

    def save_progress(*given):
        save(*given)
        if killed:
            raise KeyboardInterrupt

    with (
        cuda_device(has_bf16),
        mock.patch.object(loop._Backward, "__call__", begin_step),
        mock.patch.object(loop.Optimiser, "average", end_step),
        mock.patch.object(loop, "save_progress", save_progress),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        try:
            status = main(arguments)
        except Exception:
            traceback.print_exc()
            status = 1
    return {"status": status, "out": out.getvalue(), "err": err.getvalue(), "waits": steps}


def check_the_stand_in():
    """A test on it proves nothing unless it notices these."""
    with cuda_device(has_bf16=True):
        there = torch.ones(2).to("cuda")
        there[[0]].item()
        assert WAITS.total() == 3, WAITS
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(2)


def serve():
    check_the_stand_in()
    for line in sys.stdin:
        print(json.dumps(run(**json.loads(line))), flush=True)
