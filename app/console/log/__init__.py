"""Looking back: the log, why a call was decided as it was, and who could call what."""
