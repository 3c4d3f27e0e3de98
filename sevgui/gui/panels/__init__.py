"""What the feature packages share: the base classes of their panels, and saving the study."""
