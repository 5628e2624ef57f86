"""Problems, chips, tiling structs, and each operator's vendor rule and free choices."""
