"""The command line. It only parses, calls the public API and prints."""

import logging
import sys

from turnsmith.errors import InputError, TurnsmithError


def main() -> None:
    """Exit with 0 when done, 1 when the work failed or stopped early, and 2 on bad input."""
    from turnsmith.cli.commands import app

    logging.disable(logging.WARNING)  # Beam's chatter; our own words are printed
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        app(arguments[:split], prog_name="turnsmith", obj=arguments[split + 1 :])
    except (TurnsmithError, OSError) as error:
        print(f"turnsmith: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
