"""The application, the main window and its menus."""
