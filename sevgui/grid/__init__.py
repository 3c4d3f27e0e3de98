"""The network model, its power flow and the load power margin."""
