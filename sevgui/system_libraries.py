"""The message for a Linux system that lacks the shared libraries of Qt."""

DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"
)


def describe_missing_library(loader_error: Exception) -> str:
    """Return the installation instructions for the library that `loader_error` names."""
    return (
        f"sevgui needs a system library that can't be loaded:\n  {loader_error}\n"
        f"On Debian and Ubuntu, install all that it needs with:\n  sudo apt install {DEBIAN_PACKAGES}\n"
        "On another distribution, install the package that provides that library."
    )
