"""The desktop application. Only this package creates widgets."""
