"""What every transport speaks. Line numbers are 1-based and inclusive throughout."""
