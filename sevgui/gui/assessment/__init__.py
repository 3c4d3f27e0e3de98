"""The state panel, contingency ranking, What If and batch prediction."""
