"""Measuring the quality of answers on a golden set, and reporting the questions that go unanswered."""
