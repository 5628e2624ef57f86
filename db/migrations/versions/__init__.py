"""One file for each format of the store. A released revision never changes."""
