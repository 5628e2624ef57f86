"""The exports that are plain files or folders, a module for each format."""
