"""The kernel as machine code in the user's cache folder.

Importing numba takes longer than the kernel saves on most files. So a process of its own compiles, once, and a reader
loads the result with llvmlite alone. Until that is there, or where it cannot be, `cells.py` does all the work.
"""

import ctypes
import hashlib
import inspect
import os
import platform
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from ridgecli.files import replacing
from ridgecli.parallel import in_background
from ridgecli.tables.csv import kernel

# The compiler gives way to the job that started it.
NICENESS = 19
_SETTINGS = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "OPENBLAS_NUM_THREADS": "1"}
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * 5, *[ctypes.c_int64] * 7)


def cache_path() -> Path:
    """Any change to the kernel, to this file or to the compiler gives another name."""
    import llvmlite

    recipe = [inspect.getsource(kernel), inspect.getsource(sys.modules[__name__]), llvmlite.__version__]
    digest = hashlib.sha256("".join([*recipe, sys.platform, platform.machine()]).encode()).hexdigest()
    return platformdirs.user_cache_path("ridgecli") / f"kernel-{digest[:16]}.o"


def compile_into(path: Path) -> None:
    """The file has a checksum, and then an object file for any processor of this machine's family."""
    import llvmlite.binding as llvm
    from numba import cfunc, types

    arrays = [types.CPointer(kind) for kind in (types.uint8, types.float64, types.int32, types.int32, types.float64)]
    function = cfunc(types.int64(*arrays, *[types.int64] * 7), error_model="numpy", forceinline=True)(kernel.scan)
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = "scan"
    # LLVM ends the process over a symbol that it cannot find, and numba's own will not be there.
    if any(own.is_declaration and not own.name.startswith("llvm.") for own in module.functions):
        raise RuntimeError("the kernel calls into numba")
    machine = llvm.Target.from_default_triple().create_target_machine(opt=3, codemodel="jitdefault", jit=True)
    code = machine.emit_object(module)
    # If the code cannot run on this machine, it is this process that ends, and no reader.
    load(code)(*[0] * 12)
    with replacing(path) as file:
        file.write(hashlib.sha256(code).digest() + code)


def load(code: bytes) -> Callable[..., int]:
    import llvmlite.binding as llvm

    llvm.check_jit_execution()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    scan = _SIGNATURE(engine.get_function_address("scan"))
    # The code lives for as long as the engine does.
    vars(scan)["engine"] = engine
    return scan


class Kernel:
    """Loaded by the first thread that asks. No thread waits for it."""

    def __init__(self) -> None:
        self._scan: Callable[..., int] | None = None
        self._compiler: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        # On Windows the code would need helpers that only numba provides.
        self._is_settled = sys.platform not in ("linux", "darwin") or bool(os.environ.get("RIDGECLI_NO_KERNEL"))

    def if_ready(self) -> Callable[..., int] | None:
        if not self._is_settled and self._lock.acquire(blocking=False):
            if self._compiler is None or self._compiler.poll() is not None:
                self._is_settled = True
                # No llvmlite for this machine, no cache folder, no right to run new code: each only costs time.
                with suppress(ImportError, OSError, RuntimeError):
                    self._load_or_compile(cache_path())
            self._lock.release()
        return self._scan

    def _load_or_compile(self, path: Path) -> None:
        stored = path.read_bytes() if path.exists() else b""
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            self._scan = load(stored[32:])
        # A frozen program's `sys.executable` is the program itself.
        elif self._compiler is None and not hasattr(sys, "frozen"):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(path.parent, os.W_OK):
                self._compiler, self._is_settled = start_compiler(path.parent), False


def start_compiler(folder: Path) -> "subprocess.Popen[bytes]":
    """It holds none of our pipes, so it may outlast a short job. -P keeps the working folder's modules out of it."""
    silent: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(NICENESS)]
    process = subprocess.Popen(command, env=os.environ | _SETTINGS, **silent)
    in_background(process.wait)
    return process


KERNEL = Kernel()

if __name__ == "__main__":
    os.nice(int(sys.argv[2]))
    # Under its own name, since it may have imported another copy of the package than its parent did.
    compile_into(Path(sys.argv[1], cache_path().name))
