"""What a user looks at between rounds of labelling."""
