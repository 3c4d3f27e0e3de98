"""Icons and screenshots."""
