"""GlobalPointer and ReRe, on a masked language model whose lower layers are frozen."""
