"""The entry point of `python -m sevgui`."""

import sys

from sevgui.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
