"""Writing an answer from retrieved passages, by quoting them or with a language model."""
