"""Checks passes on tensor graphs, and verifies and optimizes models. The work is done by the axcheck program."""

from axcheck._checking import CheckFailed, Finding, Missed, Report, check
from axcheck._models import NotVerified, Verification, optimize, verify
from axcheck._program import BadInput
from axcheck._wrapping import verified

__all__ = [
    "BadInput",
    "CheckFailed",
    "Finding",
    "Missed",
    "NotVerified",
    "Report",
    "Verification",
    "check",
    "optimize",
    "verified",
    "verify",
]
