"""Showing something in the user's browser."""

import os
import sys
import webbrowser


def open_in_browser(address: str) -> None:
    """Not on a server, where `webbrowser` would start a text browser in the terminal."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    if sys.platform != "linux" or any(map(os.environ.get, screens)):
        webbrowser.open(address)
