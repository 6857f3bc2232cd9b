"""From sources to files and symbols, from those to bundles, and the workspace that holds them."""
