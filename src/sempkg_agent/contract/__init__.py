"""The request and response models that every transport shares. Line numbers are 1-based and inclusive throughout."""
