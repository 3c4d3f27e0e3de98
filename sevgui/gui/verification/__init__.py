"""Verification by power flow, and the verdicts of a batch of states."""
