"""Runs a pass for the axcheck program, which carries a copy of this package. It imports only what the pass needs."""
