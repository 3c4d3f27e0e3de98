"""The PDF report and the control-room card."""
