"""Matrix products in 8 bits, for exported graphs and for the layers that a fit only reads."""
