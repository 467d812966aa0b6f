"""How any page changes the policy: a draft, its review, and the history of what was saved."""
