"""What decides most of a cube kernel's time: how rows are cut into pieces, and what L2 still holds."""
