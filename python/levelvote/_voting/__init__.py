"""What both estimators share: the vote in their clusters, and the answers that follow."""
