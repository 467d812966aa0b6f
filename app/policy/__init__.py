"""The policy document and the decision made from it. Nothing here does I/O."""
