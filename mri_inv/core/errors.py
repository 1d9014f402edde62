"""Mistakes that a user can put right. Each message is one line naming the item and the cure."""


class MriInvError(Exception):
    """Base of every error that the command line prints without a traceback."""


class InputError(MriInvError):
    """A corpus, recording or other input file is missing, unreadable or ambiguous."""


class SettingsError(MriInvError):
    """A setting is unknown or out of range, or needs an extra that is not installed."""


class RunError(MriInvError):
    """A run folder or output file cannot be used."""


class TrainingError(MriInvError):
    """Training cannot go on."""


def require_positive(settings: object, *names: str, or_zero: bool = False) -> None:
    """Refuse `settings` unless each of the named fields is a finite number above zero."""
    for name in names:
        value = getattr(settings, name)
        if not (0 < value < float("inf") or (or_zero and value == 0)):
            bound = "zero or more" if or_zero else "above zero"
            raise SettingsError(f"{name} must be {bound}, not {value}")
