"""Building exported C as a user would, and calling it."""

import ctypes
import subprocess
from enum import IntEnum
from glob import glob

import numpy as np

WARNINGS = ["-Wall", "-Wextra", "-Werror"]
CLANG = max(glob("/usr/bin/clang-[0-9][0-9]"))

Status = IntEnum(
    "Status",
    "OK BAD_ARGUMENT BAD_SIZE BAD_INDEX SMALL_SCRATCH UNSUPPORTED_CPU SYSTEM_ERROR NOT_WEIGHTS "
    "WEIGHTS_VERSION OTHER_WEIGHTS WEIGHTS_SIZE",
    start=0,
)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0 and not done.stderr, done.stderr[:4000]
    return done.stdout


def run_as_program(folder, compiler, sizes, inputs, outputs, emulator=()):
    """Runs the export `f` on three threads, and gives arrays like `outputs`."""
    arrays = [*inputs, *outputs]
    starts = np.cumsum([1] + [array.nbytes for array in arrays])  # nothing is aligned
    (folder / "data").write_bytes(b"\0" + b"".join(array.tobytes() for array in inputs))
    given = "".join(f"{size}, " for size in sizes)
    pointers = ", ".join(f"(void*)(data + {at})" for at in starts[:-1])
    (folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include <stdlib.h>
        #include "f.h"
        static char data[{starts[-1]}];
        int main(void) {{
          tenweld_weights weights;
          tenweld_threads threads;
          tenweld_context context = {{.weights = &weights, .threads = &threads}};
          FILE* file = fopen("data", "r+");
          if (!fread(data, 1, sizeof data, file)) return 100;
          int status = f_load_weights(&weights, "f.weights");
          if (!status) status = f_start_pool(&threads, 3);
          if (!status) status = f_scratch_bytes({given} 3, &context.scratch_bytes);
          context.scratch = malloc(context.scratch_bytes);
          if (!status) status = f_run(&context, {given} {pointers});
          printf("%d", status);
          rewind(file);
          return !fwrite(data, sizeof data, 1, file);
        }}""")
    run(*compiler, "-O2", *WARNINGS, "main.c", "f.c", "-o", "main", "-lm", "-pthread", cwd=folder)
    assert Status(int(run(*emulator, "./main", cwd=folder))) == Status.OK
    data = (folder / "data").read_bytes()
    return [
        np.frombuffer(data, like.dtype, like.size, at).reshape(like.shape)
        for like, at in zip(outputs, starts[len(inputs) : -1], strict=True)
    ]


Body = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)
ParallelFor = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, Body, ctypes.c_void_p)


class Weights(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_void_p), ("mapped_bytes", ctypes.c_size_t))


class Threads(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("parallel_for", ParallelFor), ("user", ctypes.c_void_p))


class Context(ctypes.Structure):
    _fields_ = (
        ("weights", ctypes.POINTER(Weights)),
        ("scratch", ctypes.c_void_p),
        ("scratch_bytes", ctypes.c_size_t),
        ("threads", ctypes.POINTER(Threads)),
        ("state", ctypes.c_void_p),
    )


def to_c(argument):
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data_as(ctypes.c_void_p)
    if isinstance(argument, ctypes.Structure):
        return ctypes.byref(argument)
    return {int: ctypes.c_int64, float: ctypes.c_double}.get(type(argument), lambda same: same)(argument)


class Library:
    """The export `f` in this process."""

    def __init__(self, folder):
        self.folder = folder
        run("gcc", "-O1", *WARNINGS, "-shared", "-fPIC", "f.c", "-o", "f.so", "-lm", "-pthread", cwd=folder)
        self.library = ctypes.CDLL(str(folder / "f.so"))
        self.weights = Weights()
        assert self.call("load_weights", self.weights, bytes(folder / "f.weights")) == Status.OK

    def call(self, name, *arguments):
        return getattr(self.library, f"f_{name}")(*map(to_c, arguments))

    def run(self, sizes, *arguments, threads=None, state=None, missing_bytes=0):
        """Also checks that the call stays within its scratch, and doesn't count on what that holds."""
        needed = ctypes.c_size_t()
        if status := self.call(
            "scratch_bytes", *sizes, threads.count if threads else 1, ctypes.byref(needed)
        ):
            return status
        memory = np.full(needed.value + 257, 0xFF, np.uint8)
        context = Context(ctypes.pointer(self.weights), to_c(memory[1:]), needed.value - missing_bytes)
        context.threads = threads and ctypes.pointer(threads)
        context.state = to_c(state)
        status = self.call("run", context, *sizes, *arguments)
        assert memory[0] == 0xFF and (memory[-256:] == 0xFF).all()
        return status
