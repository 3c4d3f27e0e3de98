"""Use cases of a study that keeps its network: snapshots, verification, control and extension."""
