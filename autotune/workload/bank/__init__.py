"""Read the vendor's knowledge bank, whose records are the baseline for their shapes. `deploy.bank` writes one."""
