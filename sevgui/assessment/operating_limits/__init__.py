"""Operating limits: their derivation, evaluation, editing and wording."""
