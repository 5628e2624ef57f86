"""One file for each format of the store. The tables of a released revision never change."""
