"""The Convert page: a page beside what it was converted to."""
