"""Recognising that the system has run out of memory, threads or open files."""

import errno

from mptplan.errors import InputError

MEMORY, THREADS, FILES = "memory", "threads or processes", "open files"
ERROR_NUMBERS = {errno.ENOMEM: MEMORY, errno.EAGAIN: THREADS, errno.EMFILE: FILES, errno.ENFILE: FILES}
# Libraries raise general exceptions, in which only the text shows the cause.
PHRASES = {
    "can't start new thread": THREADS,  # Python
    "Resource temporarily unavailable": THREADS,  # C++'s std::thread
    "std::bad_alloc": MEMORY,  # C++
    "Cannot allocate memory": MEMORY,  # The C library, and PyTorch on a CPU
    "failed to map segment from shared object": MEMORY,  # The dynamic loader
    "cannot map zero-fill pages": MEMORY,  # The dynamic loader
    "Failed to allocate memory": MEMORY,  # ONNX Runtime
    "out of memory": MEMORY,  # PyTorch on a GPU, and FreeType
}


def exhausted_resource(error: BaseException | None) -> str | None:
    """Return the resource whose lack caused `error` or an error that it wraps, if there is one."""
    while error is not None:
        if isinstance(error, MemoryError):
            return MEMORY
        if isinstance(error, OSError) and error.errno is not None:
            if error.errno in ERROR_NUMBERS:
                return ERROR_NUMBERS[error.errno]
        elif not isinstance(error, InputError):  # Its text quotes the user's input.
            for phrase, resource in PHRASES.items():
                if phrase in str(error):
                    return resource
        error = error.__cause__ if error.__suppress_context__ else error.__context__
    return None
