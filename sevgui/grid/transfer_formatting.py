"""The sentence that states a transfer limit, for charts and for the command line."""

import numpy as np

from sevgui.grid.network import Network
from sevgui.grid.security.transfer_limit import TransferLimit

_CAUSE_TEXTS = {
    "loading": "overload of {element}",
    "voltage": "low voltage at {element}",
    "collapse": "voltage collapse",
    "source": "the source is at Pmax",
}


def format_transfer_limit(network: Network, limit: TransferLimit) -> str:
    """Return a sentence with the transfer limit, its cause and its contingency."""
    cause = _CAUSE_TEXTS[limit.cause].format(element=limit.element)
    condition = f"after {limit.contingency}" if limit.contingency else "with no contingency"
    if not limit.is_attainable or np.isnan(limit.transfer):
        return f"No transfer is secure: {cause}, {condition}."
    return f"Transfer limit {network.format_power(limit.transfer)}: {cause}, {condition}."
