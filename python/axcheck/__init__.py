"""Checks passes on tensor graphs, and verifies and optimizes models. The work is done by the axcheck program."""

from axcheck._checking import check, merge
from axcheck._models import NotVerified, Verification, optimize, verify
from axcheck._program import BadInput
from axcheck._reports import CheckFailed, Finding, Missed, Report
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
    "merge",
    "optimize",
    "verified",
    "verify",
]
