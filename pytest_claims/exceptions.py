"""What a claim or a fixture raises to stop early.

None of them takes back an effect that is already refuted, though an error outranks it.
"""

from collections.abc import Sequence


class NotRun(Exception):
    """The evidence has nothing to test the claim on. The verdict is `not-run`.

    Parameters
    ----------
    reason : str
        What is missing, and how to run the claim.
    options : sequence of str, optional
        Command-line options that select evidence on which it can run. In the claim's command they
        replace the evidence's own.
    """

    def __init__(self, reason: object = "", *, options: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.options = tuple(options)


class NotAsked(NotRun):
    """The claim runs only on request, and was not requested. The verdict is `not-run`.

    Its entry in a baseline is neither compared nor replaced.

    Parameters
    ----------
    reason : str
        How to request it.
    options : sequence of str, optional
        Command-line options that make the request. They are added to the claim's command.
    """


class Inconclusive(Exception):
    """The data cannot tell whether the claim holds. The verdict is `inconclusive`.

    Parameters
    ----------
    reason : str
        Why it cannot tell.
    settle : str, optional
        A sentence on what would, such as more of which sampling unit.
    """

    def __init__(self, reason: object = "", *, settle: str = "") -> None:
        super().__init__(reason)
        self.settle = settle


class EvidenceError(Exception):
    """Evidence that was asked for could not be had. The verdict is `error`, with no traceback.

    Parameters
    ----------
    message : str
        What was found, what was expected, and what to do.
    """


class Unavailable(EvidenceError):
    """An `EvidenceError` that claim after claim would meet, so the run stops at the first.

    Parameters
    ----------
    message : str
        What cannot be had, such as a download, and what to do.
    """
