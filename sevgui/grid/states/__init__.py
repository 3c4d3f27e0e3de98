"""The operating states of a simulation: sampled, from hourly profiles, or from snapshot cases."""
