"""The `detutor` entry point. Subcommands import the library lazily, so that --help is fast."""

import atexit
import gc
import io
import sys

from detutor.cli.interrupts import EXIT_STATUS, InterruptHandler

TOP_LEVEL_FLAGS = ("-h", "--help", "--version")


def main() -> None:
    interrupts = InterruptHandler()
    try:
        interrupts.install()
        atexit.register(gc.freeze)  # collecting Numba's objects would delay the exit
        exit_status, message = _run_command(sys.argv[1:])
        interrupts.begin_exit(exit_status)
    except BaseException as error:
        if not interrupts.was_interrupted and not isinstance(error, KeyboardInterrupt):
            raise
        exit_status, message = EXIT_STATUS, "Stopped."
    if exit_status and interrupts.was_interrupted:
        exit_status, message = EXIT_STATUS, "Stopped."
    interrupts.begin_exit(exit_status)
    if message:
        print(" ".join(message.split()), file=sys.stderr, flush=True)
    sys.exit(exit_status)


def _run_command(arguments: list[str]) -> tuple[int, str]:
    """Return the exit status and the error message, which is empty on success."""
    import click  # after the SIGINT handler is installed

    from detutor.cli.commands import detutor
    from detutor.errors import InputError

    # jsonschema's optional check of IRIs, which nothing here uses, takes a second to import.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows uses a legacy code page, which cannot encode most of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in TOP_LEVEL_FLAGS):
        arguments = ["serve", *arguments]
    try:
        return detutor(arguments, prog_name="detutor", standalone_mode=False) or 0, ""
    except click.Abort as error:
        if isinstance(error.__cause__, EOFError):  # click treats every EOFError as Ctrl-D
            raise error.__cause__ from None
        return EXIT_STATUS, "Stopped."
    except click.ClickException as error:
        return 2, f"Error: {error.format_message()}"
    except (InputError, OSError) as error:
        return 1, f"Error: {error}"
    except MemoryError:
        return 1, "Error: out of memory. Reduce the rows, --hidden, np or --jobs."
