"""Changing the policy: make a draft, prepare it into a proposal that can be weighed, and commit that."""
