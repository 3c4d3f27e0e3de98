"""The way for a command that succeeded to end with an exit status other than 0."""

NOT_SECURE_STATUS = 3


class CommandExit(Exception):
    """Ends a command with `status`, after its `summary` is printed as usual."""

    def __init__(self, summary: str, status: int) -> None:
        super().__init__(summary)
        self.summary = summary
        self.status = status
