"""A drawn plot, in a module that can be imported without matplotlib."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Image:
    """One panel as SVG, with the size in CSS pixels at which its text has its intended size."""

    title: str
    svg: bytes
    width: int
    height: int
