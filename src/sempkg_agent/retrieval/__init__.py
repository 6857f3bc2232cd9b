"""Finding passages: the corpus snapshot, its indexes, scope, ranking and encoders."""
