"""`module.json` manifests as a source: one file, or a folder of modules."""
