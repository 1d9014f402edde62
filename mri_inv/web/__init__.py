"""The one local server behind the landmark tool and the live page."""
