"""The crash campaign and the soak, which `scripts/campaign` runs."""
