"""Everything that needs torch: the model, its training and its export."""
