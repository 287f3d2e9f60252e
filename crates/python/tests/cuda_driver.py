"""What the CUDA tests share: the driver, and the controls of its stand-in."""

import contextlib
import ctypes
import functools
import os
import unittest

from common import plain

try:
    import torch
except ImportError:
    torch = None

EMULATED = "GRAPH_SAMPLING_EMULATED" in os.environ
DEFAULT_STREAM = 0
needs_stand_in = unittest.skipUnless(EMULATED, "it steers the stand-in driver")
needs_real_gpu = unittest.skipUnless(
    torch and not EMULATED and torch.cuda.is_available(), "it needs a real GPU"
)


def require_a_device(module):
    try:
        plain(device="cuda")
    except RuntimeError as error:
        # As a script a module is run only where there must be a device.
        if module == "__main__":
            raise
        raise unittest.SkipTest(str(error)) from None


@functools.cache
def driver():
    return ctypes.CDLL("libcuda.so.1")


def call(function, *arguments):
    """Calls the driver in the context of GPU 0, as another library would."""
    context = ctypes.c_void_p()
    assert driver().cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver().cuCtxPushCurrent_v2(context) == 0
    assert getattr(driver(), function)(*arguments) == 0
    assert driver().cuCtxPopCurrent_v2(ctypes.byref(context)) == 0


def new_stream():
    stream = ctypes.c_void_p()
    call("cuStreamCreate", ctypes.byref(stream), 1)
    return stream.value


def count(what):
    driver().emulatorCount.restype = ctypes.c_uint64
    return driver().emulatorCount(what.encode())


@contextlib.contextmanager
def busy(stream):
    """Pretends that another library has work on this stream that does not finish."""
    driver().emulatorSetBusy(ctypes.c_void_p(stream))
    try:
        yield
    finally:
        driver().emulatorSetBusy(ctypes.c_void_p(-1))
