"""Reading PDFs: words from the text layer or from OCR, laid out as lines and tables."""
