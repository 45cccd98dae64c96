"""Runs a command, and turns what went wrong into one line and an exit status."""

import errno
import sys
from collections.abc import Sequence

from harness.cli.arguments import BAD_INPUT, build_parser
from harness.errors import InputError, ResultsError, Terminated

INTERRUPTED, TERMINATED = 130, 143


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    if hasattr(sys.stdout, "reconfigure"):  # a legacy console cannot print every name
        sys.stdout.reconfigure(errors="replace")
    try:
        return options.action(options)
    except (InputError, ResultsError) as error:
        return _fail(str(error))
    except KeyboardInterrupt as stop:
        print("\nStopped. Finished fits are kept; the same command resumes.", file=sys.stderr)
        return TERMINATED if isinstance(stop, Terminated) else INTERRUPTED
    except MemoryError:
        return _fail(
            "memory ran out. Finished fits are kept; close other programs, lower --jobs or run "
            "fewer datasets at once, and run the command again"
        )
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _fail(_explain(error))


def _explain(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"the disk is full ({error.strerror}). Finished fits are kept; free some space and "
            "run the same command again"
        )
    cause = f"cannot use {error.filename or 'a file'}: {error.strerror or error}"
    return f"{cause}; check the path and its permissions"


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return BAD_INPUT
