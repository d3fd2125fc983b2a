"""The errors that palmcore raises."""


class PalmcoreError(Exception):
    """The base of every error that palmcore raises for bad input."""


class CaptureError(PalmcoreError):
    """A capture that shows no usable palm. The message says what to change.

    Attributes
    ----------
    reason : str
        A short, stable name for programs, such as ``"no-hand"`` or ``"too-small"``.
    """

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])
