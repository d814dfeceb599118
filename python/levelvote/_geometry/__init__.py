"""All that is learnt without labels: level sets, the cluster tree, landmarks and their graphs."""
